import os
import pty
from contextlib import ExitStack, closing

import pytest

from hw.operator.pads import Pads
from hw.operator.rig import LeaderRig
from x2w_hw.operator.opening import open_devices


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def opened(stack):
    def open_one(profile, *kinds):
        (device,) = open_devices(kinds, profile)
        return stack.enter_context(closing(device))

    return open_one


@pytest.fixture
def rig(tmp_path, stack):
    return stack.enter_context(closing(LeaderRig(tmp_path)))


@pytest.fixture
def pads(tmp_path, monkeypatch, stack):
    return stack.enter_context(closing(Pads(tmp_path, monkeypatch)))


@pytest.fixture
def terminal(monkeypatch, stack):
    """The typist's end of a terminal that is standard input."""
    far, near = pty.openpty()
    monkeypatch.setattr("sys.stdin", stack.enter_context(os.fdopen(near)))
    return stack.enter_context(os.fdopen(far, "r+b", buffering=0))
