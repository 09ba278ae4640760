"""The task `fold`: both arms take a cloth's near corners to the far ones, and let go."""
