"""LeRobot's remote stack, for the transport benchmark.

The client, codec, Zenoh transport, server, session worker and policy runner are LeRobot's. The policy does nothing
and its processor pipelines are empty. LeRobot's own command sends frames at the camera's size; the set-ups that
resize on the robot are what a user could add through its observation processor.
"""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from uuid import uuid4

import cv2
import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.inference import (
    ChunkRequest,
    ExecutionMode,
    FeatureSpec,
    ObservationSnapshot,
    PolicyRunner,
    RemoteInferenceConfig,
)
from lerobot.policies import ACTConfig, PreTrainedPolicy
from lerobot.policies.common.vla_utils import resize_with_pad_torch
from lerobot.policies.rtc.action_queue import QueueSnapshot
from lerobot.processor.factory import make_policy_processor_pipelines
from lerobot.remote_inference import PolicyServer, RemoteClient, SessionWorker
from lerobot.transport import ZenohConfig, ZenohTransport

from support import transport_turn as task

NAME = "benchmark"
IMAGE_KEYS = tuple(f"observation.images.{camera}" for camera in task.CAMERAS)
STATE = FeatureSpec("observation.state", task.STATE.shape, "float32", semantics=NAME)
ACTION = FeatureSpec("action", task.CHUNK.shape[1:], "float32", semantics=NAME)
ACTION_INTERVAL_S = 1 / 30
NOTHING_QUEUED = QueueSnapshot(0, 0, 0, None, None, ())


def fit_with_opencv(frame: np.ndarray, interpolation: int) -> np.ndarray:
    fitted = np.zeros((task.MODEL_SIDE, task.MODEL_SIDE, 3), np.uint8)
    fitted[task.PICTURE_ROWS] = cv2.resize(frame, task.PICTURE_SIZE, interpolation=interpolation)
    return fitted


def fit_with_lerobot(frame: np.ndarray) -> np.ndarray:
    return resize_with_pad_torch(torch.from_numpy(frame), task.MODEL_SIDE, task.MODEL_SIDE)[0].numpy()


ON_THE_ROBOT = {
    "720p": lambda frame: frame,
    "its resize": fit_with_lerobot,
    "OpenCV area": lambda frame: fit_with_opencv(frame, cv2.INTER_AREA),
    "OpenCV bilinear": lambda frame: fit_with_opencv(frame, cv2.INTER_LINEAR),
}


def features(set_up: str) -> tuple[FeatureSpec, ...]:
    size = task.FRAME_SIZE[::-1] if set_up.startswith("720p") else (task.MODEL_SIDE, task.MODEL_SIDE)
    return (STATE, *(FeatureSpec(key, (*size, 3), "uint8", "rgb", semantics=NAME) for key in IMAGE_KEYS))


class NoOpPolicy(PreTrainedPolicy):
    config_class, name = ACTConfig, NAME
    forward = select_action = get_optim_params = None  # abstract, and never called in serving

    def reset(self) -> None:
        """It has no state."""

    def validate_chunk_input_features(self, features: tuple[FeatureSpec, ...]) -> None:
        """It takes frames of any size, as LeRobot's policies that resize do."""

    def predict_action_chunk(self, batch: dict) -> torch.Tensor:
        images = [batch[key] for key in IMAGE_KEYS]
        if images[0].shape[-1] != task.MODEL_SIDE:
            images = [resize_with_pad_torch(image, task.MODEL_SIDE, task.MODEL_SIDE) for image in images]
        return torch.from_numpy(task.no_op_policy([image[0].numpy() for image in images], batch["task"][0]))[None]


class AnnouncingTransport(ZenohTransport):
    def __init__(self, config: ZenohConfig, on_ready: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_ready = on_ready

    def declare_token(self, key: str) -> object:
        """The server declares its token last, once it can answer."""
        token = super().declare_token(key)
        self._on_ready()
        return token


def require_no_scouting(config: ZenohConfig) -> None:
    """LeRobot turns it off for clients and servers alike. Without that, Zenoh would call out to the whole network."""
    built = config.build()
    if any(json.loads(built.get_json(f"scouting/{kind}/enabled")) is not False for kind in ("multicast", "gossip")):
        raise RuntimeError("this LeRobot leaves Zenoh's scouting on")


def serve(set_up: str, port: int, on_ready: Callable[[], None]) -> None:
    horizon, action = len(task.CHUNK), PolicyFeature(FeatureType.ACTION, ACTION.shape)
    config = ACTConfig(device="cpu", chunk_size=horizon, n_action_steps=horizon, output_features={"action": action})
    runner = PolicyRunner(
        NoOpPolicy(config),
        *make_policy_processor_pipelines([], []),
        action_interval=ACTION_INTERVAL_S,
        features=features(set_up),
        action_feature=ACTION,
    )
    zenoh = ZenohConfig(listen_endpoints=[f"tcp/127.0.0.1:{port}"])
    require_no_scouting(zenoh)
    transport = AnnouncingTransport(zenoh, on_ready)
    PolicyServer(SessionWorker(runner, deployment=NAME, artifact_identity=NAME, semantics=NAME), transport).serve()


@contextmanager
def connect(set_up: str, port: int) -> Iterator[task.Ask]:
    resize, encoding = set_up.split(", ")
    config = RemoteInferenceConfig(
        endpoint=f"tcp/127.0.0.1:{port}",
        deployment=NAME,
        semantics=NAME,
        chunk_merge="append",
        encoding=encoding.lower(),
    )

    def ask(frames: np.ndarray, prompt: str) -> np.ndarray:
        images = {key: ON_THE_ROBOT[resize](frame) for key, frame in zip(IMAGE_KEYS, frames, strict=True)}
        now = time.monotonic()
        observation = ObservationSnapshot({STATE.name: task.STATE} | images, now, prompt, 0, uuid4().hex)
        request = ChunkRequest(observation, NOTHING_QUEUED, uuid4().hex, 0, ExecutionMode.CHUNK, 0, now)
        return client.infer(request).canonical_actions.numpy()

    with closing(RemoteClient.connect(config)) as client:
        client.admit(
            features=features(set_up),
            action_feature=ACTION,
            semantics=NAME,
            action_interval=ACTION_INTERVAL_S,
            mode=config.mode,
        )
        yield ask


if __name__ == "__main__":
    # On images this small a second thread gains little, and waiting for it costs tens of ms when a core is busy.
    torch.set_num_threads(1)
    task.take_turns(serve, connect)
