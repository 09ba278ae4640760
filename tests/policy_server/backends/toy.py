"""A small robot, and a mapping for it to edit."""

import numpy as np

from x2w_proto.layout import Layout
from x2w_proto.policy import ChunkRequest

LAYOUT = Layout(("waist", "elbow", "gripper"), ("hand",), ("left", "right"))
MAPPING = """
format_version = 1
rate_hz = 30
horizon = 20
cameras = [{ name = "head", key = ["images", "top"], width = 6, height = 4, layout = "CHW" }]
actions = ["gripper.position", "-", "elbow.position", "left.velocity"]
states = [{ key = "state", values = ["gripper.position", 7, "elbow.position", "hand.z"] }]
units = [{ values = ["gripper.position"], scale = -2, offset = 1 }]
robot = { name = "toy", joints = ["waist", "elbow", "gripper"], hands = ["hand"], wheels = ["left", "right"] }
"""


def write_mapping(folder, *edits):
    text = MAPPING
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    (folder / "mapping.toml").write_text(text)
    return folder / "mapping.toml"


def request_for(contract, seed=0, prompt="fold"):
    """With read-only images, as a server's worker gets them."""
    random = np.random.default_rng(seed)
    images = {
        each.name: random.integers(256, size=(each.height, each.width, 3), dtype="u1") for each in contract.cameras
    }
    for image in images.values():
        image.flags.writeable = False
    state = random.uniform(-1, 1, len(contract.state_names)).astype(np.float32)
    return ChunkRequest(images, state, prompt, np.zeros((0, len(contract.action_names)), np.float32), seed)
