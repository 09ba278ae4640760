import math
from contextlib import closing

import pytest

from runtime.operated import Handset
from x2w_cli import live_run
from x2w_cli.supervisors import Supervisor
from x2w_hw.operator.device import Button
from x2w_hw.procedure import Procedure
from x2w_proto.modes import Request
from x2w_proto.operator_socket import OperatorSocket
from x2w_runtime import Settings


class NoCameras:
    latest = problems = dict


@pytest.mark.parametrize(("button", "heard"), [("stop", Request.STOP), ("hold", Request.HOLD), ("go", None)])
def test_only_a_stop_or_a_hold_carries_over_into_the_next_episode(profile, tmp_path, monkeypatch, button, heard):
    device, runtimes = Handset(), []
    device.presses = [Button(button)]

    def no_ticks(runtime, *_):
        runtimes.append(runtime)
        yield from ()

    monkeypatch.setattr(live_run, "open_devices", lambda *_: [device])
    monkeypatch.setattr(live_run, "run_ticks", no_ticks)
    live = live_run.LiveRun(profile, Settings(), live_run.RunOptions())
    with closing(OperatorSocket(tmp_path)) as controller, live.opened(tmp_path):
        assert live.episode(Procedure.untimed("wait"), None, NoCameras(), Supervisor(tmp_path)) is None
        assert (controller.receive(), runtimes[0].is_attended) == (heard, heard is not None)
    assert not device.read(math.inf).presses
