"""Serves any `Policy` over gRPC. Nothing here imports torch."""

import asyncio
import signal
import socket
import time
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import grpc
import numpy as np
import uvloop
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from x2w_proto import wire
from x2w_proto.address import loopback_address
from x2w_proto.contract import Contract
from x2w_proto.errors import ContractError, InputError
from x2w_proto.images import prepare_image
from x2w_proto.policy import ChunkRequest, Policy
from x2w_proto.v1 import policy_pb2, policy_pb2_grpc

SERVICE_NAME = policy_pb2.DESCRIPTOR.services_by_name["PolicyService"].full_name
WARM_UP_REQUESTS = 3
SHUTDOWN_GRACE_S = 1.0
OPTIONS = (
    # By default, a second server binds a busy port without an error and takes a share of its requests.
    ("grpc.so_reuseport", 0),
    # By default, a robot that pings every second to notice a dead link is dropped for too many pings.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 500),
)


class PolicyService(policy_pb2_grpc.PolicyServiceServicer):
    def __init__(self, policy: Policy, inference: Executor) -> None:
        self._policy = policy
        self._inference = inference

    async def GetContract(self, request: policy_pb2.GetContractRequest, context: Any) -> policy_pb2.Contract:
        return wire.contract_message(self._policy.contract)

    async def Infer(self, request: policy_pb2.InferRequest, context: Any) -> policy_pb2.InferReply:
        contract, arrived_at = self._policy.contract, time.monotonic()
        if request.contract_digest != contract.digest:
            await context.abort(
                grpc.StatusCode.FAILED_PRECONDITION,
                f"the request was made for another contract than this server's ({contract.digest}). Ask for it again.",
            )
        try:
            chunk_request = wire.read_request(request, contract)
            chunk = await asyncio.wrap_future(self._inference.submit(self._policy.infer, chunk_request))
        except ContractError as error:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        return wire.reply_message(chunk, 1000 * (time.monotonic() - arrived_at))


def serve(policy: Policy, listen: str, on_ready: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM. Call it from the main thread. `on_ready` gets the HOST:PORT that was bound."""
    host, port = loopback_address(listen, "--listen")
    with ThreadPoolExecutor(max_workers=1, thread_name_prefix="inference") as inference:
        uvloop.run(_serve(policy, inference, host, port, on_ready))


async def _serve(policy: Policy, inference: Executor, host: str, port: int, on_ready: Callable[[str], None]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    # On the inference thread, because libraries set up their buffers and thread pools for each thread.
    for _ in range(WARM_UP_REQUESTS):
        await asyncio.wrap_future(inference.submit(policy.infer, _blank_request(policy.contract)))
        if stop.is_set():
            return

    server = grpc.aio.server(options=OPTIONS)
    health_service = health.aio.HealthServicer()
    await health_service.set(SERVICE_NAME, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(health_service, server)
    policy_pb2_grpc.add_PolicyServiceServicer_to_server(PolicyService(policy, inference), server)
    port = _bind(server, host, port)
    await server.start()
    try:
        on_ready(f"{host}:{port}")
        await stop.wait()
    finally:
        await health_service.enter_graceful_shutdown()
        await server.stop(SHUTDOWN_GRACE_S)


def _bind(server: Any, host: str, port: int) -> int:
    try:
        # gRPC logs a failure to bind and doesn't give its cause, so a plain socket tries first.
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host.strip("[]"), port))
        return server.add_insecure_port(f"{host}:{port}")
    except (OSError, RuntimeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(
            f"can't listen on {host}:{port}: {cause}.\nStop whatever uses that port, or choose another with --listen."
        ) from error


def _blank_request(contract: Contract) -> ChunkRequest:
    black = np.zeros((1, 1, 3), np.uint8)
    return ChunkRequest(
        images={camera.name: prepare_image(black, camera, contract.jpeg_quality) for camera in contract.cameras},
        state=np.zeros(len(contract.state_names), np.float32),
        prompt="warm up",
        prefix=np.zeros((0, len(contract.action_names)), np.float32),
        noise_seed=0,
    )
