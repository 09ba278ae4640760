"""Our client and server, for the transport benchmark."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from support.transport_turn import CAMERAS, CHUNK, MODEL_SIDE, STATE, Ask, as_model_input, no_op_policy, take_turns
from x2w_policy_server.serving import server
from x2w_policy_server.serving.settings import Execution, Listeners, Source
from x2w_proto.contract import CameraSpec, Contract
from x2w_proto.policy import ChunkRequest
from x2w_runtime.policy_client import PolicyClient
from x2w_runtime.query import Query

CLASSES = {"default": "NoOpPolicy", "JPEG quality 50": "CoarseNoOpPolicy"}


class NoOpPolicy:
    contract = Contract(
        robot="benchmark",
        state_names=tuple(f"state_{index}" for index in range(len(STATE))),
        action_names=tuple(f"action_{index}" for index in range(CHUNK.shape[1])),
        cameras=tuple(CameraSpec(name=name, width=MODEL_SIDE, height=MODEL_SIDE) for name in CAMERAS),
    )

    def infer(self, request: ChunkRequest) -> np.ndarray:
        return no_op_policy([as_model_input(request.images[name]) for name in CAMERAS], request.prompt)


class CoarseNoOpPolicy(NoOpPolicy):
    contract = NoOpPolicy.contract.model_copy(update={"jpeg_quality": 50})


def serve(set_up: str, port: int, on_ready: Callable[[], None]) -> None:
    source = Source(f"python://support.transport_ours:{CLASSES[set_up]}")
    server.serve(source, Execution(), Listeners(Path("run"), f"127.0.0.1:{port}"), lambda address: on_ready())


@contextmanager
def connect(set_up: str, port: int) -> Iterator[Ask]:
    def ask(frames: np.ndarray, prompt: str) -> np.ndarray:
        query = Query(
            generation=0,
            sent_at=time.monotonic(),
            tick=0,
            ticks_moved=0,
            images=dict(zip(CAMERAS, frames, strict=True)),
            state=STATE,
            prompt=prompt,
            prefix=CHUNK[:0],
            noise_seed=0,
        )
        reply = client.ask(query)
        if reply.chunk is None:
            raise RuntimeError(reply.problem)
        return reply.chunk

    with closing(PolicyClient([f"127.0.0.1:{port}"])) as client:
        yield ask


if __name__ == "__main__":
    take_turns(serve, connect)
