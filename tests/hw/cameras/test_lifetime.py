"""Cameras' processes live exactly as long as they are wanted."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from hw.cameras.rig import KINDS, capture_processes, until
from x2w_hw.cameras import real

OWNER = """
import json, signal, sys
from pathlib import Path
from x2w_hw.cameras import open_cameras
from x2w_hw.profile import STAND_IN, parse_profile

assert not {"cv2", "cyclonedds", "pyrealsense2", "pyzed"} & sys.modules.keys()
signal.signal(signal.SIGINT, lambda *_: None)
cameras = open_cameras(parse_profile(json.loads(sys.argv[1]), STAND_IN), Path())
for _ in sys.stdin:
    print(cameras.latest()["zed"].captured_at if cameras.latest() else 0, flush=True)
"""


def belongings():
    maps = Path("/proc/self/maps").read_text().count("x2w-camera")
    children = [path.read_text() for path in Path("/proc/self/task").glob("*/children") if path.read_text()]
    return sorted(path.name for path in Path("/proc/self/fd").iterdir()), maps, children, threading.active_count()


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture
def zed(rigged):
    return rigged({"zed": KINDS["zed_x_one"]})


def test_driver_call_that_never_returns_is_ended_and_nothing_is_left_behind(zed, monkeypatch):
    monkeypatch.setattr(real, "HUNG_S", 1.0)
    before = belongings()
    zed.open().fresh_frame("zed")
    zed.set("zed", state="hung")
    zed.problem("zed", "hangs")
    zed.set("zed")
    kept = zed.fresh_frame("zed")
    assert not (zed.folder / "zed.closed").exists()
    zed.close()
    assert (zed.folder / "zed.closed").exists()
    assert belongings() == before
    assert kept.image.any()


def test_closing_ends_a_process_that_does_not_answer(zed, monkeypatch):
    monkeypatch.setattr(real, "CLOSE_S", 0.2)
    process = until(lambda: (zed.cameras or zed.open()) and capture_processes().get("zed"))
    os.kill(process, signal.SIGSTOP)
    zed.close()
    assert until(lambda: not Path(f"/proc/{process}").exists())


def test_process_ignores_ctrl_c_and_dies_with_a_killed_owner(zed):
    command = [sys.executable, "-c", OWNER, zed.profile.model_dump_json(exclude_unset=True)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, process_group=0) as owner:

        def captured_at():
            print(file=owner.stdin, flush=True)
            return float(owner.stdout.readline())

        first, process = until(captured_at), capture_processes(owner.pid)["zed"]
        os.killpg(owner.pid, signal.SIGINT)
        until(lambda: captured_at() > first + 0.3)
        assert capture_processes(owner.pid) == {"zed": process}
        os.kill(process, signal.SIGSTOP)  # so that it cannot notice by itself
        owner.kill()
    assert until(lambda: not is_running(process))
