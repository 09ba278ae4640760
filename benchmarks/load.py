"""Finds how many robots one server holds at 10 Hz with a p99 round trip under 100 ms, with and without batching.

It serves the flow policy on a CPU, and xr2-5b with random weights on a GPU. Each robot has its own connection,
prompt and random phase. The health service is asked throughout.
"""

import asyncio
import time
from pathlib import Path
from typing import Any

from support.command import run_benchmark  # isort: skip (it sets the threads before NumPy loads)

import grpc
import numpy as np
import torch
from grpc_health.v1 import health_pb2, health_pb2_grpc

from support import FLOW_POLICY
from support.served import OWN_CONNECTION, Robot, Served, typical_message

FULL_SIZE = f"python://{Path(__file__).parent}/support/full_size_policy.py:FullSize"
CKPT = FULL_SIZE if torch.cuda.is_available() else FLOW_POLICY
LIMIT_MS, MOST_ROBOTS = 100, 96
SETTLING_REQUESTS = 3
"""A robot's first request has its prompt read."""


async def trial(served: Served, count: int, seconds: float) -> dict[str, Any]:
    contract, ends_at, health_ms = served.contract(), time.monotonic() + seconds, []
    messages = (typical_message(contract, n, f"Fold cloth {n} in half, away from you.") for n in range(count))
    robots = [Robot(served.address, message.SerializeToString()) for message in messages]
    phases_s = 0.2 + np.random.default_rng(count).uniform(0, 0.1, count)
    running = asyncio.gather(
        *(r.run(at, lambda: time.monotonic() > ends_at) for r, at in zip(robots, phases_s, strict=True))
    )
    async with grpc.aio.insecure_channel(served.address, OWN_CONNECTION) as channel:
        await channel.channel_ready()
        while not running.done():
            began = time.monotonic()
            await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
            health_ms.append(1000 * (time.monotonic() - began))
            await asyncio.sleep(0.05)
    await running
    settled_ms = [ms for robot in robots for ms in robot.round_trips_ms[SETTLING_REQUESTS:]]
    p50, p99 = np.percentile(settled_ms or [1000 * seconds], [50, 99])
    refused = sum(len(robot.failures) for robot in robots)
    figures = {"robots": count, "p50_ms": p50, "p99_ms": p99, "refused": refused, "health_max_ms": max(health_ms)}
    figures["fewest_chunks"], figures["most_chunks"] = (
        f(len(robot.round_trips_ms) for robot in robots) for f in (min, max)
    )
    print(*(f"{key} {value:.3g}" for key, value in figures.items()), flush=True)
    return figures | {"held": bool(p99 < LIMIT_MS and not refused)}


async def search(served: Served, seconds: float) -> dict[str, Any]:
    trials, held, failed = [await trial(served, count, seconds) for count in (1, MOST_ROBOTS)], 0, MOST_ROBOTS
    while failed - held > 1:
        trials.append(await trial(served, count := (held + failed) // 2, seconds))
        held, failed = (count, failed) if trials[-1]["held"] else (held, count)
    return {"robots": max((each["robots"] for each in trials if each["held"]), default=0), "trials": trials}


def measure(quick: bool) -> dict[str, Any]:
    figures = {}
    for name, max_batch in (("batching", 8), ("no batching", 1)):
        began = time.monotonic()
        with Served(CKPT, "--max-batch", max_batch) as served:
            print(f"{name}: ready in {time.monotonic() - began:.0f} s", flush=True)
            figures[name] = asyncio.run(search(served, 3 if quick else 10))
        print(f"{name}: {figures[name]['robots']} robots", flush=True)
    return figures


if __name__ == "__main__":
    run_benchmark(__doc__, measure)
