"""Serves Prometheus metrics, on loopback."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server

from x2w_proto.address import loopback_address
from x2w_proto.errors import InputError


@contextmanager
def metrics_page(registry: CollectorRegistry, listen: str) -> Iterator[str]:
    """Gives the URL."""
    host, port = loopback_address(listen, "--metrics")
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(port, host.strip("[]"), registry)
    except OSError as error:
        raise InputError(f"can't listen on {listen}: {error.strerror}. Choose another with --metrics.") from error
    with server:
        try:
            yield f"http://{host}:{server.server_port}/metrics"
        finally:
            server.shutdown()
