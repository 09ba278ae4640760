"""The 1 kHz whole-body controller."""
