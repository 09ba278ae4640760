"""`policy-server` as a real process, and robots that ask it at 10 Hz."""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import grpc
import numpy as np

from x2w_proto import wire
from x2w_proto.policy import ChunkRequest
from x2w_proto.rates import CHUNK_TIMEOUT_S, POLICY_HZ
from x2w_proto.v1 import policy_pb2, policy_pb2_grpc

OWN_CONNECTION = (("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0))
INFER = "/x2w.policy.v1.PolicyService/Infer"


class Served:
    def __init__(self, ckpt, *options):
        self._folder = tempfile.TemporaryDirectory()
        self.run_dir = Path(self._folder.name)
        command = [sys.executable, "-m", "x2w_cli.policy_server", "--ckpt", ckpt, "--run-dir", self.run_dir]
        command += ["--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0", *options]
        with (self.run_dir / "log").open("w") as log:
            self.process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=log, text=True)
        if not (line := self.process.stdout.readline()):
            raise RuntimeError(f"the server did not start: {(self.run_dir / 'log').read_text()}")
        self.address, self.metrics_url = line.split()[-1], self.log()[0]["url"]

    def log(self):
        return [json.loads(line) for line in (self.run_dir / "log").read_text().splitlines() if line.startswith("{")]

    def channel(self):
        return grpc.insecure_channel(self.address, OWN_CONNECTION)

    def contract(self):
        with self.channel() as channel:
            stub = policy_pb2_grpc.PolicyServiceStub(channel)
            return wire.read_contract(stub.GetContract(policy_pb2.GetContractRequest()))

    def workers(self):
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for children in tasks for pid in children.read_text().split()]

    def resident_mb(self):
        pages = (Path(f"/proc/{pid}/statm").read_text().split()[1] for pid in (self.process.pid, *self.workers()))
        return sum(map(int, pages)) * 4096 / 1e6

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._folder, self.process:
            self.process.terminate()


def typical_message(contract, seed=0, prompt="Fold the cloth in half, away from you."):
    """Its images are smooth colour with some noise, which compresses about as a camera's do."""
    random = np.random.default_rng(seed)
    images = {
        camera.name: np.uint8(
            random.integers(0, 240, (8, 8, 3)).repeat(camera.height // 8, 0).repeat(camera.width // 8, 1)
            + random.integers(0, 16, (camera.height, camera.width, 3))
        )
        for camera in contract.cameras
    }
    prefix = np.zeros((min(5, contract.max_delay), len(contract.action_names)))
    return wire.request_message(
        ChunkRequest(images, np.zeros(len(contract.state_names)), prompt, prefix, seed), contract
    )


@dataclass
class Robot:
    """One request in flight, as the runtime has. A round trip counts from when its request was due."""

    address: str
    message: bytes
    round_trips_ms: list[float] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    async def run(self, delay_s, is_done):
        async with grpc.aio.insecure_channel(self.address, OWN_CONNECTION) as channel:
            await channel.channel_ready()
            due = time.monotonic() + delay_s
            while not is_done():
                await asyncio.sleep(due - time.monotonic())
                try:
                    await channel.unary_unary(INFER)(self.message, timeout=CHUNK_TIMEOUT_S)
                    self.round_trips_ms.append(1000 * (time.monotonic() - due))
                except grpc.RpcError as error:
                    self.failures.append(error.code().name)
                due = max(due + 1 / POLICY_HZ, time.monotonic())

    def beside(self, work):
        """Keeps asking while `work` runs in a thread, and returns its result."""

        async def both():
            working = asyncio.create_task(asyncio.to_thread(work))
            await self.run(0, working.done)
            return await working

        return asyncio.run(both())

    def figures(self):
        p50, p99, most = np.percentile(self.round_trips_ms, [50, 99, 100])
        return {
            "served": len(self.round_trips_ms),
            "lost": len(self.failures),
            "p50_ms": p50,
            "p99_ms": p99,
            "max_ms": most,
        }
