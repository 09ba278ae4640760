"""The flight recorder: the last 30 s of the controller's inputs and outputs, and their replay."""
