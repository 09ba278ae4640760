"""The MuJoCo world, its tasks, scripted experts and the lockstep harness."""
