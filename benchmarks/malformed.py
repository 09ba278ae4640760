"""Sends 10,000 malformed requests as fast as they are refused, while a robot is served at 10 Hz.

The rate limit is lifted, so that each one reaches the check that is meant for it.
"""

from collections import Counter
from typing import Any

from support.command import run_benchmark  # isort: skip (it sets the threads before NumPy loads)

import grpc
import numpy as np

from support import FLOW_POLICY
from support.malformed_requests import malformed
from support.served import INFER, Robot, Served, typical_message


def flood(served: Served, count: int) -> dict[str, Any]:
    good, random = typical_message(served.contract()), np.random.default_rng(0)
    statuses, wrong, resident_mb = Counter(), Counter(), []
    with served.channel() as channel:
        while statuses.total() < count:
            for kind, (data, expected) in malformed(good, random).items():
                try:
                    status = channel.unary_unary(INFER).with_call(data, timeout=10)[1].code().name
                except grpc.RpcError as error:
                    status = error.code().name
                statuses[status] += 1
                wrong[f"{kind}: {status}"] += status not in expected
                if statuses.total() % (count // 10) == 0:
                    resident_mb.append(round(served.resident_mb(), 1))
    return {"statuses": dict(statuses), "wrong": dict(+wrong), "resident_mb_at_each_tenth": resident_mb}


def measure(quick: bool) -> dict[str, Any]:
    with Served(FLOW_POLICY, "--max-rate", 1e6, *["--no-compile"] * quick) as served:
        robot = Robot(served.address, typical_message(served.contract()).SerializeToString())
        figures = robot.beside(lambda: flood(served, 1000 if quick else 10_000)) | {"robot": robot.figures()}
    print(figures)
    return figures


if __name__ == "__main__":
    run_benchmark(__doc__, measure)
