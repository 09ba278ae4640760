"""Runs the flow policy in real time for 30 minutes without a break, and watches rates, memory and file descriptors."""

import json
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from support import FLOW_POLICY
from support.command import run_benchmark
from support.live_robot import BIN, LiveRobot, scrape

SETTLED_S = 90
"""By then the trace and the flight recorder are full."""


def usage(pid: int) -> dict[str, float]:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return {"resident_mb": pages * 4096 / 1e6, "descriptors": len(list(Path(f"/proc/{pid}/fd").iterdir()))}


def measure(quick: bool) -> dict[str, Any]:
    minutes, samples = 2 if quick else 30, []
    with tempfile.TemporaryDirectory() as name, closing(LiveRobot(Path(name))) as robot:
        server = robot.start("server", BIN / "policy-server", "--ckpt", FLOW_POLICY, "--listen", "127.0.0.1:0")
        metrics = robot.start_runtime(server, "fold the cloth")
        robot.go()
        began_at = time.monotonic()
        for due_s in range(SETTLED_S, 60 * minutes + 1, 30):
            time.sleep(max(began_at + due_s - time.monotonic(), 0))
            samples.append({name: usage(process.pid) for name, process in robot.processes.items()})
            samples[-1]["running"] = bool(scrape(metrics)["x2w_state running"])
        robot.end("runtime")
        report = json.loads((Path(name) / "run.json").read_text())
    figures = {key: report[key] for key in ("rates_hz", "control", "policy", "events")}
    figures["running_share"] = sum(sample.pop("running") for sample in samples) / len(samples)
    figures["settled"], figures["at_the_end"] = samples[0], samples[-1]
    print(json.dumps(figures, indent=1))
    return figures | {"minutes": minutes, "samples": samples}


if __name__ == "__main__":
    run_benchmark(__doc__, measure)
