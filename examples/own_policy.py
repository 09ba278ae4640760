"""Policies of your own. Each turns the head towards the brighter side of its picture.

policy-server --ckpt python://examples/own_policy.py:LookAtLight
policy-server --ckpt python://examples/own_policy.py:MappedLookAtLight --mapping examples/own_policy.toml
"""

from typing import Any

import numpy as np

from x2w_hw.profile import load_profile
from x2w_proto.contract import CameraSpec, Contract
from x2w_proto.policy import ChunkRequest

YAW = "head_yaw.position"
ROWS, RAD_PER_ROW = 30, 0.01


def yaw_targets(image: np.ndarray, yaw: float) -> np.ndarray:
    """Put your model here."""
    left, right = (half.mean() / 255 for half in np.array_split(image, 2, axis=1))
    return yaw + (left - right) * RAD_PER_ROW * np.arange(ROWS)


class LookAtLight:
    """With a contract, it gets the robot's whole state and gives every action, at 30 Hz."""

    def __init__(self) -> None:
        profile = load_profile()  # the stand-in's. Give the path of your own
        self.contract = Contract(
            robot=profile.name,
            state_names=profile.layout.state_names,
            action_names=profile.layout.action_names,
            cameras=(CameraSpec(name="head", width=64, height=48),),
            horizon=ROWS,
            max_delay=0,
            held_actions=tuple(name for name in profile.layout.action_names if name != YAW),
        )

    def infer(self, request: ChunkRequest) -> np.ndarray:
        chunk = np.zeros((ROWS, len(self.contract.action_names)))
        yaw = request.state[self.contract.state_names.index(YAW)]
        chunk[:, self.contract.action_names.index(YAW)] = yaw_targets(request.images["head"], yaw)
        return chunk


class MappedLookAtLight:
    """With a mapping, it sees only what that names."""

    def infer(self, observation: dict[str, Any]) -> np.ndarray:
        return yaw_targets(observation["image"], observation["yaw"][0])[:, None]
