import numpy as np
import pytest

from x2w_proto import wire
from x2w_proto.address import loopback_address
from x2w_proto.contract import CameraSpec, Contract
from x2w_proto.errors import ContractError, InputError
from x2w_proto.layout import Layout
from x2w_proto.policy import ChunkRequest

LAYOUT = Layout(("elbow", "wrist"), ("hand",), ("wheel",))
CONTRACT = Contract(
    robot="arm",
    state_names=LAYOUT.state_names,
    action_names=LAYOUT.action_names,
    cameras=(CameraSpec(name="head", width=32, height=32),),
)


def check(robot="arm", layout=LAYOUT, cameras=("head", "spare"), rate_hz=30):
    CONTRACT.require_robot(robot, layout, cameras, rate_hz, policy="ckpt", profile="robot.toml")


def request(**changes):
    fields = {
        "images": {"head": np.full((64, 64, 3), 128, np.uint8)},
        "state": np.arange(16.0),
        "prompt": "fold",
        "prefix": np.arange(6.0).reshape(2, 3),
        "noise_seed": 7,
    }
    return wire.request_message(ChunkRequest(**fields | changes), CONTRACT)


@pytest.mark.parametrize(
    ("difference", "named"),
    [
        ({"robot": "other"}, 'robot "arm", but robot.toml describes "other"'),
        ({"cameras": ("front",)}, 'camera "head", but robot.toml defines front'),
        ({"layout": Layout(("wrist", "elbow"), ("hand",), ("wheel",))}, '"elbow.position" as action value 0'),
        ({"layout": Layout(("elbow", "wrist"), ("hand",), ())}, "wheel.velocity"),
        ({"layout": Layout(("elbow", "wrist"), ("tool",), ("wheel",))}, '"hand.x" as state value 6'),
        ({"rate_hz": 50}, "30 actions a second"),
    ],
)
def test_mismatch_is_refused_by_name(difference, named):
    check()
    with pytest.raises(ContractError, match=named):
        check(**difference)


def test_contract_survives_the_wire_and_its_digest_follows_its_content():
    assert wire.read_contract(wire.contract_message(CONTRACT)).digest == CONTRACT.digest
    assert Contract(**CONTRACT.model_dump() | {"jpeg_quality": 50}).digest != CONTRACT.digest


def test_request_survives_the_wire():
    received = wire.read_request(request(), CONTRACT)
    assert received.state.tolist() == list(range(16))
    assert received.prefix.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert np.array_equal(received.images["head"], np.full((32, 32, 3), 128))
    assert (received.prompt, received.noise_seed) == ("fold", 7)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"state": np.zeros(15)}, "state"),
        ({"state": np.full(16, np.nan)}, "not finite"),
        ({"prefix": np.zeros((19, 3))}, "0 to 18"),
        ({"prompt": "x" * 513}, "513 bytes"),
    ],
)
def test_request_that_breaks_the_contract_is_refused(changes, named):
    with pytest.raises(ContractError, match=named):
        wire.read_request(request(**changes), CONTRACT)


@pytest.mark.parametrize("address", ["0.0.0.0:1", "192.0.2.1:1", "example.com:1", "[::]:1", "50051", "127.0.0.1:70000"])
def test_only_loopback_addresses_are_taken(address):
    assert loopback_address("LocalHost:5", "--listen") == ("127.0.0.1", 5)
    with pytest.raises(InputError, match="--listen"):
        loopback_address(address, "--listen")
