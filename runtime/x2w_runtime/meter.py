"""Measures the rates and timings that a real-time run holds. Its memory doesn't grow with the run's length."""

from collections import Counter
from typing import Any

import numpy as np

from x2w_proto.local_messages import ControllerStatus
from x2w_runtime.query import Reply


class Rate:
    """Events a second, from each episode's first to its last, so that resets are left out."""

    def __init__(self) -> None:
        self.events = self._seconds = 0.0
        self.last_at: float | None = None

    def add(self, at: float, events: float = 1) -> None:
        if self.last_at is not None:
            self.events += events
            self._seconds += at - self.last_at
        self.last_at = at

    @property
    def hz(self) -> float:
        return self.events / self._seconds if self._seconds else 0.0


class Histogram:
    def __init__(self, decimals: int) -> None:
        self._decimals = decimals
        self._counts: Counter[float] = Counter()

    def add(self, *values: float) -> None:
        self._counts.update(round(value, self._decimals) for value in values)

    def quantile(self, share: float) -> float | None:
        if not self._counts:
            return None
        values, counts = zip(*self._counts.items(), strict=True)
        return float(np.quantile(values, share, weights=counts, method="inverted_cdf"))


class Meter:
    def __init__(self) -> None:
        self.policy, self.command, self.control = Rate(), Rate(), Rate()
        self.round_trip_ms = 0.0
        """The latest."""
        self._tick_us, self._latency_ms, self._request_bytes = Histogram(0), Histogram(1), Histogram(0)
        self.chunks = self.failed_requests = 0
        self.overruns = self._last_ticks = self._last_overruns = 0.0

    def begin_episode(self) -> None:
        self.policy.last_at = self.command.last_at = self.control.last_at = None

    def on_status(self, status: ControllerStatus) -> None:
        if self.control.last_at is not None:
            self.overruns += status.overruns - self._last_overruns
            self._tick_us.add(*status.tick_us.tolist())
        self.control.add(status.sent_at, status.ticks - self._last_ticks)
        self._last_ticks, self._last_overruns = status.ticks, status.overruns

    def on_reply(self, reply: Reply) -> None:
        if reply.chunk is None:
            self.failed_requests += 1
        else:
            self.chunks += 1
            self.policy.add(reply.arrived_at)
            self.round_trip_ms = 1000 * reply.round_trip_s
            self._latency_ms.add(self.round_trip_ms)
            self._request_bytes.add(reply.request_bytes)

    def report(self) -> dict[str, Any]:
        ticks, latency = self._tick_us, self._latency_ms
        return {
            "rates_hz": {"policy": self.policy.hz, "command": self.command.hz, "control": self.control.hz},
            "control": {
                "ticks": int(self.control.events),
                "overruns": int(self.overruns),
                "tick_us": {"p50": ticks.quantile(0.5), "p99": ticks.quantile(0.99), "max": ticks.quantile(1)},
            },
            "policy": {
                "latency_ms": {"p50": latency.quantile(0.5), "p99": latency.quantile(0.99)},
                "request_bytes": self._request_bytes.quantile(0.5),
            },
        }
