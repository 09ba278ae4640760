"""Kills a recording process 200 times at random moments, and lets its disk fill 30 times. Any loss raises.

The disk is a small tmpfs in a mount namespace of its own, for which `unshare` must be allowed.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from support.command import run_benchmark  # isort: skip (it sets the threads before NumPy loads)

import numpy as np

from support.numbered_recording import Trials

FILL = "--fill"


def fill(disk: Path, count: int) -> dict[str, int]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
    trials = Trials(disk / "data")
    for room in np.random.default_rng(1).integers(0, 400_000, count):
        (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - room))
        trials.run()
        (disk / "ballast").unlink()
        figures = trials.finish()
    return figures


def measure(quick: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as disk:
        trials = Trials(Path(folder))
        for kill_after_s in np.random.default_rng(0).uniform(0, 0.8, 20 if quick else 200):
            trials.run(kill_after_s)
        command = [
            "unshare",
            "--map-root-user",
            "--mount",
            sys.executable,
            __file__,
            FILL,
            disk,
            "3" if quick else "30",
        ]
        figures = {"killed": trials.finish(), "full disk": json.loads(subprocess.check_output(command))}
    print(figures)
    return figures


if __name__ == "__main__":
    if sys.argv[1:2] == [FILL]:
        print(json.dumps(fill(Path(sys.argv[2]), int(sys.argv[3]))))
    else:
        run_benchmark(__doc__, measure)
