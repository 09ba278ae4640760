"""What an operator holds: leader arms, a gamepad, a keyboard. The console's pages speak the same protocol."""
