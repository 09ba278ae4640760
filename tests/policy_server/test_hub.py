"""The real hub client, against a hub of one model on loopback."""

import os
import socket
import subprocess
import sys

import pytest

from loopback_hub import publishing
from policy_server.tiny_model import random_model
from x2w_policy_server.checkpoint import save_checkpoint

SCRIPT = """
import sys
from x2w_policy_server import checkpoint_folder
from x2w_proto import hub
from x2w_proto.errors import InputError

hub.TIMEOUT_S = float(sys.argv[2])
try:
    print(checkpoint_folder.read_contract(checkpoint_folder.resolve_checkpoint(sys.argv[1])).robot)
except InputError as error:
    print(error)
"""


@pytest.fixture
def hub_port(tmp_path):
    save_checkpoint(random_model(), tmp_path / "published")
    with publishing(tmp_path / "published", "acme/fold", "models") as port:
        yield port


@pytest.fixture
def silent_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def resolve(name, port, home, timeout_s=30):
    # None of the user's own environment, which may hold a token or a proxy.
    environment = {
        "PATH": os.defpath,
        "HOME": str(home),
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    command = [sys.executable, "-c", SCRIPT, name, str(timeout_s)]
    return subprocess.check_output(command, cwd=home, env=environment, text=True, timeout=60)


def test_hub_model_is_downloaded_and_then_loads_without_the_hub(hub_port, silent_port, tmp_path):
    assert resolve("acme/fold", hub_port, tmp_path) == "toy\n"
    assert resolve("acme/fold", silent_port, tmp_path, timeout_s=0.1) == "toy\n"


def test_mistyped_path_names_both_readings_whether_or_not_the_hub_answers(hub_port, silent_port, tmp_path):
    for port, timeout_s in [(hub_port, 30), (silent_port, 0.1)]:
        message = resolve("checkpoints/fold", port, tmp_path, timeout_s)
        assert f"neither a folder ({tmp_path}/checkpoints/fold does not exist) nor a model that the Hugging" in message
