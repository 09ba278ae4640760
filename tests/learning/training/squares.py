"""A task that only pixels can solve: two joints move to where a square is. A third never moves."""

import numpy as np

from x2w_episodes.frame import Frame
from x2w_episodes.schema import Schema
from x2w_episodes.writer import DatasetWriter
from x2w_learning.training.recipe import Recipe
from x2w_policy_server.config import ExpertConfig, ModelConfig, TextConfig, VisionConfig
from x2w_proto.contract import CameraSpec
from x2w_proto.layout import Layout

LAYOUT = Layout(joints=("x", "y", "still"), hands=(), wheels=("wheel",))
CAMERA = CameraSpec(name="head", width=48, height=32)
SCHEMA = Schema("toy", 30, LAYOUT.state_names, LAYOUT.action_names, (CAMERA,))
STILL_AT = 1.5
STATE = LAYOUT.state(np.array([[0, 0, STILL_AT, 0], [0, 0, 0, 0.3], [0, 0, 0, 0]]), np.zeros(0))
MODEL = ModelConfig(
    vision=VisionConfig(depth=1, width=32, heads=2, mlp_width=64, position_grid=4, deepstack_blocks=()),
    text=TextConfig(
        depth=1, width=32, heads=2, kv_heads=1, head_width=16, mlp_width=32, rope_theta=100.0, rope_sections=(4, 2, 2)
    ),
    expert=ExpertConfig(depth=1, width=32, heads=2, kv_heads=1, head_width=16, mlp_width=64, time_width=8),
    exposed_layers=(1,),
    rows_per_token=10,
    head="clean",
    noise_scale=10.0,
)


def recipe(**changes):
    return Recipe(**{"model": MODEL, "steps": 12, "batch_size": 8, "compile": False, "bfloat16": False} | changes)


def picture(goal):
    """A red square, whose place from −1 to 1 on each axis is the goal."""
    left, top = round(18 + 16 * goal[0]), round(10 + 9 * goal[1])
    image = np.full((32, 48, 3), 60, np.uint8)
    image[top : top + 12, left : left + 12] = (240, 40, 40)
    return image


def write_squares(path, episodes, frames, seed=0, prompts=("reach",)):
    """Each frame has a goal of its own. Only an episode's last is held for a whole chunk."""
    rng = np.random.default_rng(seed)
    with DatasetWriter(path, SCHEMA) as writer:
        for number in range(episodes):
            goals, prompt = rng.uniform(-1, 1, (frames, 2)), prompts[number % len(prompts)]
            writer.save_episode(
                [Frame(STATE, np.array([*goal, STILL_AT, 0.3]), {"head": picture(goal)}, prompt) for goal in goals]
            )
    return path
