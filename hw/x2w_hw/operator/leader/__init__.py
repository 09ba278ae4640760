"""JoyLo+ leader arms: Dynamixel servos, and a board that senses a hand on the grips."""
