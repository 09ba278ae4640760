"""The three rates of a simulated run whose console has five viewers, one of them stalled, against one that has none."""

import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from support import FLOW_POLICY
from support.command import run_benchmark
from support.live_robot import BIN
from x2w_sim.seeds import VALIDATION

VIEWERS = 5
REPEAT_S = 1.0


def dial(url: str) -> ClientConnection:
    place = urlsplit(url)
    options = {"origin": f"http://{place.netloc}", "subprotocols": [place.fragment], "open_timeout": 60}
    return connect(f"ws://{place.netloc}/socket", proxy=None, ping_interval=None, max_queue=1, **options)


def watch(url: str) -> int:
    """Answers as the page does, until the run ends. Returns how many sets of pictures came."""
    stamp, pictures = 0.0, 0
    with suppress(ConnectionClosed), dial(url) as page:
        for received in page:
            if isinstance(received, bytes):
                pictures += 1
            else:
                stamp = json.loads(received)["stamp"]
            page.send(json.dumps({"stamp": stamp, "pictures": pictures}))
    return pictures


def stall(url: str, run: subprocess.Popen[str]) -> None:
    """Reads nothing, and keeps its place by repeating an old answer."""
    with suppress(ConnectionClosed), dial(url) as page:
        while run.poll() is None:
            page.send(json.dumps({"stamp": 0.0}))
            time.sleep(REPEAT_S)


def trial(viewers: int, episodes: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(VIEWERS) as pool:
        report_path = Path(folder) / "run.json"
        command = [BIN / "x2w-runtime", "--task", "fold", "--sim", "--console", "127.0.0.1:0", "--report", report_path]
        command += ["--ckpt", FLOW_POLICY]
        command += ["--seed", str(VALIDATION[0]), "--episodes", str(episodes)]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as run:
            try:
                url = run.stdout.readline().removeprefix("console: ").strip()
                stalled = [pool.submit(stall, url, run) for _ in range(min(viewers, 1))]
                lively = [pool.submit(watch, url) for _ in range(viewers - len(stalled))]
                run.communicate()
            finally:
                run.terminate()
        if run.returncode:
            raise SystemExit(f"x2w-runtime exited with status {run.returncode}.")
        report = json.loads(report_path.read_text())
    for viewer in stalled:
        viewer.result()
    return {key: report[key] for key in ("rates_hz", "control", "policy", "success_rate")} | {
        "holds": sum(event["kind"] == "hold" for event in report["events"]),
        "seconds": sum(episode["seconds"] for episode in report["episodes"]),
        "pictures": [viewer.result() for viewer in lively],
    }


def measure(quick: bool) -> dict[str, Any]:
    episodes = 1 if quick else 10
    figures = {"no_viewers": trial(0, episodes), "five_viewers": trial(VIEWERS, episodes)}
    for name, each in figures.items():
        rates = ", ".join(f"{loop} {hz:.1f} Hz" for loop, hz in each["rates_hz"].items())
        print(f"{name}: {rates}, {each['control']['overruns']} overruns, {each['holds']} holds")
    return figures | {"episodes": episodes}


if __name__ == "__main__":
    run_benchmark(__doc__, measure)
