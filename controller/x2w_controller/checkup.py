"""Whether this machine, for this user, can keep a 1 kHz loop."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from x2w_controller.real_time import enter_real_time
from x2w_proto.clock import Metronome
from x2w_proto.finding import Finding
from x2w_proto.rates import CONTROL_HZ, CONTROL_PERIOD_S

MAX_LATE_US = 500
"""At the 99th percentile. The other half of a tick is for its work."""


def check_real_time(cpu: int, seconds: float) -> list[Finding]:
    with ThreadPoolExecutor(1) as thread:  # the priority ends with it
        refused, late_us = thread.submit(lambda: (enter_real_time(cpu), _wake_ups_us(seconds))).result()
    return [
        Finding("real-time privileges", not refused, " ".join(refused) or "SCHED_FIFO and locked memory"),
        judge_jitter(late_us, cpu),
    ]


def judge_jitter(late_us: list[float], cpu: int) -> Finding:
    median, p99, most = np.percentile(late_us, [50, 99, 100])
    detail = f"core {cpu} wakes {median:.0f} µs late at the median, {p99:.0f} at p99 and {most:.0f} at most"
    if p99 > MAX_LATE_US:
        detail += (
            f", and p99 must be under {MAX_LATE_US}. Grant the privileges, set the performance governor "
            "(on a Jetson, run jetson_clocks), or give the controller a quieter --cpu."
        )
    return Finding("wake-up jitter", bool(p99 <= MAX_LATE_US), detail)


def _wake_ups_us(seconds: float) -> list[float]:
    metronome, late_us = Metronome(CONTROL_HZ), []
    due_at = began_at = metronome.wait()
    while due_at < began_at + seconds:
        beat_at = metronome.wait()
        # Each deadline that was skipped counts, as late as it was.
        while (due_at := due_at + CONTROL_PERIOD_S) < beat_at - CONTROL_PERIOD_S / 2:
            late_us.append(1e6 * (beat_at - due_at))
        late_us.append(1e6 * (time.monotonic() - beat_at))
    return late_us
