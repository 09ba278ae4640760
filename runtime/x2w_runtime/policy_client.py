"""The link to a policy server. Image preparation and the call run in a thread, so they never delay a command."""

import time
from concurrent.futures import Future, ThreadPoolExecutor

import grpc

from x2w_proto import wire
from x2w_proto.address import loopback_address
from x2w_proto.errors import ContractError, X2WError
from x2w_proto.v1 import policy_pb2, policy_pb2_grpc
from x2w_runtime.query import Query, Reply
from x2w_runtime.runtime import CHUNK_TIMEOUT_S

CONNECT_TIMEOUT_S = 3.0
CHANNEL_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    # gRPC's own back-off grows to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 300),
)


class PolicyClient:
    def __init__(self, server: str) -> None:
        """Connects, and asks what the policy needs."""
        host, port = loopback_address(server, "--server")
        self.address = f"{host}:{port}"
        self._channel = grpc.insecure_channel(self.address, CHANNEL_OPTIONS)
        self._stub = policy_pb2_grpc.PolicyServiceStub(self._channel)
        try:
            self.contract = wire.read_contract(
                self._stub.GetContract(policy_pb2.GetContractRequest(), timeout=CONNECT_TIMEOUT_S, wait_for_ready=True)
            )
        except grpc.RpcError as error:
            self._channel.close()
            raise X2WError(
                f"no policy server answers at {self.address} ({error.code().name}).\n"
                "Start one with `policy-server --ckpt demo`, or correct --server."
            ) from error
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[Reply] | None = None

    def send(self, query: Query) -> None:
        self._pending = self._thread.submit(self._ask, query)

    def poll(self, now: float) -> Reply | None:
        if self._pending is None or not self._pending.done():
            return None
        reply, self._pending = self._pending.result(), None
        return reply

    def close(self) -> None:
        self._thread.shutdown()
        self._channel.close()

    def _ask(self, query: Query) -> Reply:
        try:
            message = wire.request_message(query.request(self.contract), self.contract)
            chunk = wire.read_reply(self._stub.Infer(message, timeout=CHUNK_TIMEOUT_S), self.contract)
        except grpc.RpcError as error:
            problem = {
                grpc.StatusCode.UNAVAILABLE: "is unreachable",
                grpc.StatusCode.DEADLINE_EXCEEDED: f"did not answer within {CHUNK_TIMEOUT_S:g} s",
            }.get(error.code(), f"refused the request: {error.details()}")
            return Reply(query, time.monotonic(), None, f"the policy server {problem}")
        except ContractError as error:
            return Reply(query, time.monotonic(), None, str(error))
        return Reply(query, time.monotonic(), chunk, request_bytes=message.ByteSize())
