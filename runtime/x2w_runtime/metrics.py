"""What the status line shows, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from x2w_runtime.executor import Phase
from x2w_runtime.meter import Meter
from x2w_runtime.policy_client import PolicyClient
from x2w_runtime.runtime import Runtime

STATES = (*(phase.value for phase in Phase), "degraded", "operator")


class RunMetrics(Collector):
    """Read when it is scraped, so the loop does nothing for it."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self.sources: tuple[Runtime, PolicyClient | None] | None = None
        """Of the present episode."""
        self.registry = CollectorRegistry()
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        meter = self._meter
        yield GaugeMetricFamily("x2w_round_trip_seconds", "Of the last chunk", meter.round_trip_ms / 1000)
        yield CounterMetricFamily("x2w_chunks", "Chunks received", meter.chunks)
        yield CounterMetricFamily("x2w_failed_requests", "Requests that brought no chunk", meter.failed_requests)
        yield CounterMetricFamily("x2w_commands", "Commands sent to the controller", meter.command.events)
        yield CounterMetricFamily("x2w_control_ticks", "The controller's ticks", meter.control.events)
        yield CounterMetricFamily("x2w_control_overruns", "Ticks that were late or skipped", meter.overruns)
        if self.sources:
            runtime, client = self.sources
            executor, is_connected = runtime.executor, client is not None and client.connected
            yield GaugeMetricFamily("x2w_delay_rows", "The expected delay", executor.delay_rows)
            yield GaugeMetricFamily("x2w_plan_left_seconds", "Until the plan runs out", executor.plan_left_s)
            yield GaugeMetricFamily("x2w_server_connected", "1 while a policy server answers", is_connected)
            states, present = GaugeMetricFamily("x2w_state", "1 for the present state", labels=["state"]), runtime.state
            for state in STATES:
                states.add_metric([state], state == present)
            yield states
