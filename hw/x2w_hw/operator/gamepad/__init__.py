"""A gamepad, or a pair of Joy-Cons, through evdev."""
