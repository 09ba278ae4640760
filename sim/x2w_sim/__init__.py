"""The MuJoCo world, its tasks, scripted experts and the lockstep harness."""

import os

# MuJoCo picks its OpenGL back end when it is imported. EGL needs no display, and Mesa serves it without a GPU.
os.environ.setdefault("MUJOCO_GL", "egl")
# The frames are so small that Mesa's worker threads only add hand-overs.
os.environ.setdefault("LP_NUM_THREADS", "0")
