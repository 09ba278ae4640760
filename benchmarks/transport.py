"""Times three 720p frames in to a 50×25 chunk out, with a no-op policy, through openpi, LeRobot and our stack.

The span runs from full-size frames in hand to the chunk in hand, at 10 Hz, with the pixels decoded at 224×224 on the
server. A short trial of every set-up picks each peer's fastest for each link. Those then take turns with our default.
LeRobot needs Python 3.12 or later: on PATH, or named by X2W_PEER_PYTHON. It installs PyTorch, which is several GB.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from support.command import run_benchmark  # isort: skip (it sets the threads before NumPy loads)

import numpy as np

from support.peers import peer_python
from support.transport_frames import PHOTOGRAPHS, camera_frames, psnr_db
from support.transport_turn import FRAMES_FILE, MODEL_INPUT_FILE, Turn
from x2w_sim.link_proxy import LinkProxy

REQUIREMENTS = {
    "openpi": ("openpi-client==0.1.2", "typing-extensions"),  # it imports the second without declaring it
    "lerobot": ("lerobot[remote]==0.7.1", "torch==2.14.1", "torchvision==0.29.1"),
}
SET_UPS = {
    "openpi": ("720p, raw", "its resize, raw", "its resize (nearest), raw"),
    "lerobot": (
        "720p, raw",
        "720p, JPEG",
        "its resize, JPEG",
        "OpenCV area, JPEG",
        "OpenCV bilinear, JPEG",
        "OpenCV bilinear, raw",
    ),
    "ours": ("default", "JPEG quality 50"),  # the second shows what a coarser picture would save, and is never kept
}
AS_DOCUMENTED = {"openpi": "its resize, raw", "lerobot": "720p, JPEG"}
"""What each peer's guide advises for a slow link. The faster set-ups take code or options that it doesn't give."""
LINKS = ("limited", "loopback")
LIMITED_BITS_PER_S = 50e6
TRIAL_S, TURN_S, ROUNDS = 0.6, 1.0, 4
ENVIRONMENT = {
    "PYTHONPATH": str(Path(__file__).resolve().parent),
    "no_proxy": "127.0.0.1",
    # Otherwise glibc returns each large frame's pages to the kernel, and their faults double the cost of raw 720p.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


@dataclass
class Timings:
    seconds: list[float] = field(default_factory=list)
    bytes_up: int = 0

    def figures(self) -> dict[str, float]:
        median_ms, p90_ms = np.quantile(self.seconds, (0.5, 0.9)) * 1e3
        figures = {"median_ms": median_ms, "p90_ms": p90_ms, "requests": len(self.seconds)}
        return figures | ({"request_bytes": round(self.bytes_up / len(self.seconds))} if self.bytes_up else {})


def start_stack(name: str, python: Path, folder: Path) -> subprocess.Popen[str]:
    """It ends when its input closes."""
    command, pipe = [python, "-m", f"support.transport_{name}"], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=folder, env=os.environ | ENVIRONMENT)


def read_line(stack: subprocess.Popen[str]) -> Any:
    if not (line := stack.stdout.readline()):
        sys.exit(f"error: {stack.args[-1]} failed. Its own message is above.")
    return json.loads(line)


def take_turn(stack: subprocess.Popen[str], set_up: str, link: str, seconds: float, timings: Timings) -> None:
    """The link runs in this process, which does nothing else meanwhile."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with closing(LinkProxy(port)) as proxy:
        proxy.bits_per_s = LIMITED_BITS_PER_S
        turn = Turn(set_up, port, proxy.port if link == "limited" else port, seconds)
        print(json.dumps(asdict(turn)), file=stack.stdin, flush=True)
        read_line(stack)
        before = proxy.bytes_up
        timings.seconds += read_line(stack)
        timings.bytes_up += proxy.bytes_up - before
        read_line(stack)


def try_set_ups(name: str, stack: subprocess.Popen[str], folder: Path, frames: np.ndarray) -> dict[str, Any]:
    trials: dict[str, Any] = {}
    for set_up in SET_UPS[name]:
        timings = {link: Timings() for link in LINKS}
        for link in LINKS:
            take_turn(stack, set_up, link, TRIAL_S, timings[link])
        trials[set_up] = {link: timings[link].figures() for link in LINKS}
        trials[set_up]["psnr_db"] = psnr_db(np.load(folder / MODEL_INPUT_FILE), frames)
        (folder / MODEL_INPUT_FILE).unlink()
        limited, loopback = (trials[set_up][link] for link in LINKS)
        print_row(name, set_up, limited, loopback, trials[set_up]["psnr_db"])
    return trials


def print_row(name: str, set_up: str, limited: dict | None, loopback: dict | None, psnr: float) -> None:
    limited_ms, loopback_ms = (f"{each['median_ms']:.1f}" if each else "" for each in (limited, loopback))
    size = f"{limited['request_bytes'] / 1e3:.1f}" if limited else ""
    print(f"{name:8}{set_up:26}{limited_ms:>14}{loopback_ms:>14}{size:>12}{psnr:10.1f}", flush=True)


def print_heading(title: str) -> None:
    print(f"\n{title:34}{'50 Mbit/s, ms':>14}{'loopback, ms':>14}{'request, KB':>12}{'PSNR, dB':>10}")


def fastest(trials: dict[str, Any], link: str) -> str:
    return min(trials, key=lambda set_up: trials[set_up][link]["median_ms"])


def costs_over(ours: dict[str, Any], peers: dict[str, Any]) -> dict[str, float]:
    return {peer: peers[peer]["median_ms"] / ours["median_ms"] for peer in REQUIREMENTS}


def measure(quick: bool) -> dict[str, Any]:
    pythons = {
        "openpi": peer_python("openpi", REQUIREMENTS["openpi"]),
        "lerobot": peer_python("lerobot", REQUIREMENTS["lerobot"], oldest_python=(3, 12)),
        "ours": Path(sys.executable),
    }
    observations = camera_frames()
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        np.save(folder / FRAMES_FILE, observations)
        stacks = {name: running.enter_context(start_stack(name, python, folder)) for name, python in pythons.items()}
        for stack in stacks.values():
            read_line(stack)  # no trial starts while another stack still imports
        print_heading("Trials")
        trials = {name: try_set_ups(name, stack, folder, observations[0]) for name, stack in stacks.items()}
        kept = {
            (link, name): "default" if name == "ours" else fastest(trials[name], link)
            for link in LINKS
            for name in stacks
        }
        timings = {key: Timings() for key in kept}
        for _ in range(1 if quick else ROUNDS):
            for (link, name), set_up in kept.items():
                take_turn(stacks[name], set_up, link, TURN_S, timings[link, name])

    print_heading("Fastest set-ups, in turns")
    links: dict[str, Any] = {link: {} for link in LINKS}
    for (link, name), set_up in kept.items():
        psnr = trials[name][set_up]["psnr_db"]
        links[link][name] = figures = timings[link, name].figures() | {"set_up": set_up, "psnr_db": psnr}
        print_row(name, set_up, *(figures if link == each else None for each in LINKS), psnr)
    documented = {peer: trials[peer][set_up]["limited"] for peer, set_up in AS_DOCUMENTED.items()}
    ratios = {
        "ratios": costs_over(links["limited"]["ours"], links["limited"]),
        "ratios_as_documented": costs_over(links["limited"]["ours"], documented),
        "ratios_on_loopback": costs_over(links["loopback"]["ours"], links["loopback"]),
    }
    print()
    for title, each in ratios.items():
        print(f"{title:22}", "  ".join(f"{peer} {ratio:5.2f}" for peer, ratio in each.items()))
    return {
        **ratios,
        "request_bytes": links["limited"]["ours"]["request_bytes"],
        "limited_bits_per_s": LIMITED_BITS_PER_S,
        **links,
        "trials": trials,
        "peers": REQUIREMENTS,
        "photographs": PHOTOGRAPHS,
    }


if __name__ == "__main__":
    run_benchmark(__doc__, measure)
