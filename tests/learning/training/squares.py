"""A task that only pixels can solve: two joints move to where a square is. A third never moves."""

import numpy as np
import torch

from x2w_episodes.frame import Control, Frame
from x2w_episodes.schema import Schema
from x2w_episodes.writer import DatasetWriter
from x2w_learning.training.dataset_contract import dataset_contract
from x2w_learning.training.loader import Loader
from x2w_learning.training.processes import Processes
from x2w_learning.training.recipe import Recipe
from x2w_learning.training.sources import open_sources
from x2w_learning.training.trainer import train
from x2w_policy_server.config import BYTES, ExpertConfig, ModelConfig, TextConfig, VisionConfig
from x2w_policy_server.tokenizer import Tokenizer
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


CPU = Processes(torch.device("cpu"))
CONTROLS = {"H": Control.HOLD, "O": Control.OPERATOR, "s": Control.SCRIPT}


def recipe(**changes):
    fields = {"model": MODEL, "steps": 12, "batch_size": 8, "compile": False, "bfloat16": False, "device": "cpu"}
    return Recipe(**fields | changes)


def run(datasets, out, **changes):
    """The reports of the training stage."""
    reports = []
    train(datasets, out, recipe(**changes), reports.append)
    return [report for report in reports if report.stage == "training"]


def load(datasets, cache, horizon=50, **changes):
    sources, chosen = open_sources(datasets), recipe(**changes)
    contract = dataset_contract(sources[0].dataset.schema, chosen)
    contract = contract.model_copy(update={"horizon": horizon, "max_delay": min(horizon - 1, contract.max_delay)})
    return Loader(sources, contract, Tokenizer(BYTES), chosen, cache, CPU, lambda _: None)


def every_frame(data):
    return torch.arange(len(data))


def record(path, *episodes, success=True, policys=None):
    """A row for each mark: . is the policy's, G a gap, and the others are in CONTROLS.

    The first action value is the row's number, or `policys` in the policy's rows. The second is the episode's.
    """
    with DatasetWriter(path, SCHEMA) as writer:
        for number, marks in enumerate(episodes):
            frames = (
                Frame(
                    STATE,
                    np.array([policys if policys and mark == "." else row, number, 0, 1]),
                    {"head": picture((np.sin(row), np.cos(number)))},
                    "reach",
                    control=CONTROLS.get(mark, Control.POLICY),
                    gap=mark == "G",
                    in_rollout="." in marks,
                )
                for row, mark in enumerate(marks)
            )
            writer.save_episode(frames, success=success)
    return path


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
