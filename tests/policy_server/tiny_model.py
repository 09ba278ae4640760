"""A model small enough for tests, with every weight random so that no path is switched off."""

import numpy as np
import torch

from x2w_policy_server.config import ExpertConfig, ModelConfig, TextConfig, VisionConfig
from x2w_policy_server.model import XR2
from x2w_policy_server.statistics import ActionSpread, StateSpread, Statistics
from x2w_proto.contract import CameraSpec, Contract
from x2w_proto.layout import Layout
from x2w_proto.policy import ChunkRequest

LAYOUT = Layout(joints=("shoulder", "elbow"), hands=(), wheels=("wheel",))
CONTRACT = Contract(
    robot="toy",
    state_names=LAYOUT.state_names,
    action_names=LAYOUT.action_names,
    cameras=(CameraSpec(name="head", width=96, height=64), CameraSpec(name="wrist", width=32, height=64)),
)
CONFIG = ModelConfig(
    vision=VisionConfig(depth=3, width=32, heads=2, mlp_width=48, position_grid=5, deepstack_blocks=(0, 1)),
    text=TextConfig(
        depth=4, width=40, heads=4, kv_heads=2, head_width=16, mlp_width=48, rope_theta=50.0, rope_sections=(4, 2, 2)
    ),
    expert=ExpertConfig(depth=3, width=24, heads=4, kv_heads=2, head_width=8, mlp_width=32, time_width=8),
    exposed_layers=(0, 3, 4),
)
STATISTICS = Statistics(
    state={name: StateSpread(mean=0.1 * index, scale=0.5) for index, name in enumerate(LAYOUT.state_names)},
    action={
        name: ActionSpread(mean=(0.02,) * 50, scale=np.linspace(0.01, 0.5, 50).tolist()) for name in LAYOUT.action_names
    },
)


def random_model(seed=0, tokenizer_json="", **changes):
    torch.manual_seed(seed)
    model = XR2(CONFIG.model_copy(update=changes), CONTRACT, STATISTICS, tokenizer_json)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return model.eval()


def random_request(seed=0, delay=0, prompt="fold the cloth"):
    rng = np.random.default_rng(seed)
    images = {
        camera.name: rng.integers(0, 256, (camera.height, camera.width, 3), np.uint8) for camera in CONTRACT.cameras
    }
    state = rng.standard_normal(len(CONTRACT.state_names), np.float32)
    prefix = np.float32([state[0], state[1], 0]) + 0.02 * rng.standard_normal((delay, 3), np.float32)
    return ChunkRequest(images, state, prompt, prefix, noise_seed=seed)
