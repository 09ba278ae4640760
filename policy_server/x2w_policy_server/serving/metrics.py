"""The server's Prometheus metrics."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info

SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.2, 0.5, 1.0)


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        self.requests = Counter("x2w_server_requests", "By gRPC status", ["code"], registry=registry)
        self.queue = Gauge("x2w_server_queue", "Requests that are waiting", registry=registry)
        self.batch = Histogram("x2w_server_batch", "Requests in a batch", buckets=range(1, 17), registry=registry)
        self.stages = Histogram(
            "x2w_server_stage_seconds",
            "For each request: decode, queue and total. For each batch: transfer and inference",
            ["stage"],
            buckets=SECONDS,
            registry=registry,
        )
        self.updates = Counter("x2w_server_updates", "Of the policy", ["outcome"], registry=registry)
        self.checkpoint = Info("x2w_server_checkpoint", "The one that is serving", registry=registry)
