import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from policy_server import serve_echo
from policy_server.serve_echo import CAMERA, CONTRACT, EchoPolicy
from x2w_policy_server import server
from x2w_proto import wire
from x2w_proto.errors import InputError
from x2w_proto.images import prepare_image
from x2w_proto.policy import ChunkRequest
from x2w_proto.v1 import policy_pb2, policy_pb2_grpc

DEADLINE_S = 30
SERVING = health_pb2.HealthCheckResponse.SERVING
COMMAND = [sys.executable, serve_echo.__file__]
PINGING = [
    ("grpc.keepalive_time_ms", 1000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
]


class Served:
    def __init__(self, process):
        self.process = process
        self.address, self.calls_before_listening = process.stdout.readline().split()
        self.channel = grpc.insecure_channel(self.address, PINGING)
        self.stub = policy_pb2_grpc.PolicyServiceStub(self.channel)


@contextmanager
def running():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "127.0.0.1:0"], text=True, **pipes) as process:
        try:
            served = Served(process)
            with served.channel:
                yield served
        finally:
            process.kill()


@pytest.fixture(scope="module")
def served():
    with running() as served:
        yield served


def message(**changes):
    red = np.full((32, 32, 3), (200, 0, 0), np.uint8)
    request = ChunkRequest({"head": prepare_image(red, CAMERA, 90)}, np.array([1, 2.5]), "fold", np.ones((2, 3)), 7)
    fields = {field.name: value for field, value in wire.request_message(request, CONTRACT).ListFields()}
    return policy_pb2.InferRequest(**(fields | changes))


def test_robot_gets_the_contract_and_the_policys_chunk(served):
    assert wire.read_contract(served.stub.GetContract(policy_pb2.GetContractRequest(), timeout=DEADLINE_S)) == CONTRACT
    chunk = wire.read_reply(served.stub.Infer(message(), timeout=DEADLINE_S), CONTRACT)
    assert chunk.tolist() == [[1, 1, 1]] * 2 + [[2.5, 200, 7]] * 48


def test_policy_is_warm_before_the_server_listens(served):
    assert int(served.calls_before_listening) == server.WARM_UP_REQUESTS


@pytest.mark.parametrize(
    ("changes", "code", "details"),
    [
        ({"contract_digest": "stale"}, "FAILED_PRECONDITION", "another contract"),
        ({"state": b"123"}, "INVALID_ARGUMENT", "state has 3 bytes"),
        ({"state": np.float32([0, np.nan]).tobytes()}, "INVALID_ARGUMENT", "not finite"),
        ({"prefix": bytes(19 * 12)}, "INVALID_ARGUMENT", "0 to 18"),
        ({"images": {}}, "INVALID_ARGUMENT", "head"),
        ({"images": {"head": b"not an image"}}, "INVALID_ARGUMENT", "JPEG"),
    ],
)
def test_bad_request_gets_a_typed_error_and_the_server_goes_on(served, changes, code, details):
    with pytest.raises(grpc.RpcError) as failure:
        served.stub.Infer(message(**changes), timeout=DEADLINE_S)
    assert failure.value.code().name == code
    assert details in failure.value.details()
    assert len(served.stub.Infer(message(), timeout=DEADLINE_S).chunk) == 600


def test_health_answers_while_inference_runs(served):
    reply = served.stub.Infer.future(message(prompt="wait"), timeout=DEADLINE_S)
    assert served.process.stdout.readline() == "waiting\n"
    check = health_pb2_grpc.HealthStub(served.channel).Check
    for service in ("", "x2w.policy.v1.PolicyService"):
        assert check(health_pb2.HealthCheckRequest(service=service), timeout=DEADLINE_S).status == SERVING
    assert not reply.done()
    print(file=served.process.stdin, flush=True)
    assert len(reply.result().chunk) == 600


def test_idle_client_that_pings_every_second_stays_connected(served):
    served.stub.Infer(message(), timeout=DEADLINE_S)
    states = []
    served.channel.subscribe(states.append)
    time.sleep(5)  # a server with gRPC's defaults hangs up at the fourth ping
    served.channel.unsubscribe(states.append)
    assert states == [grpc.ChannelConnectivity.READY]


def test_busy_port_gives_one_message_and_no_log(served):
    second = subprocess.run([*COMMAND, served.address], capture_output=True, text=True, timeout=DEADLINE_S)
    assert second.stderr == (
        f"can't listen on {served.address}: Address already in use.\n"
        "Stop whatever uses that port, or choose another with --listen.\n"
    )


def test_address_beyond_loopback_is_refused(monkeypatch):
    monkeypatch.setattr(server, "_bind", lambda *_: pytest.fail("tried to listen"))
    with pytest.raises(InputError, match="not a loopback address"):
        server.serve(EchoPolicy(), "0.0.0.0:0", print)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_the_server_quietly(number):
    with running() as served:
        served.stub.Infer(message(), timeout=DEADLINE_S)
        served.process.send_signal(number)
        assert served.process.wait(DEADLINE_S) == 0
        assert served.process.stderr.read() == ""
