"""What a test has done to the device of this process, and what that device sees."""

import json
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

FOLDER = Path(os.environ["CAMERA_RIG"])
NAME = json.loads(sys.orig_argv[-2])["name"]


def device():
    """`state` is "on", "stalled", "unplugged", or a fault that one double knows."""
    return SimpleNamespace(**json.loads((FOLDER / f"{NAME}.json").read_text()))


def pictures():
    return np.load(FOLDER / f"{NAME}.npy")


def next_exposure(rate_hz):
    """Sleeps until it is over, and returns its number."""
    number = int(time.monotonic() * rate_hz) + 1
    time.sleep(max(0.0, number / rate_hz - time.monotonic()))
    return number
