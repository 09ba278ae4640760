from types import SimpleNamespace

import numpy as np
import pytest

from x2w_proto.local_messages import ControllerStatus
from x2w_runtime.meter import Meter
from x2w_runtime.query import Reply


def test_rates_leave_out_resets_and_count_what_each_controller_did():
    meter, status = Meter(), ControllerStatus(1)
    for began_at in (0.0, 500.0):
        meter.begin_episode()
        for index in range(11):
            now = began_at + index / 10
            status.sent_at, status.ticks, status.overruns = now, 7000 + 90 * index, 40 + index
            status.tick_us[:] = [20, 30, 30, 30, 900]
            meter.on_status(status)
            meter.on_reply(Reply(SimpleNamespace(sent_at=now - 0.02), now, np.zeros(1), request_bytes=5000))
            meter.on_reply(Reply(SimpleNamespace(sent_at=now - 1), now, None))
    report = meter.report()
    assert report["rates_hz"] == pytest.approx({"policy": 10, "command": 0, "control": 900})
    assert report["control"] == {"ticks": 1800, "overruns": 20, "tick_us": {"p50": 30, "p99": 900, "max": 900}}
    assert report["policy"] == {"latency_ms": {"p50": 20, "p99": 20}, "request_bytes": 5000}
