"""The real hub client, against a hub of one model on loopback."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from policy_server.tiny_model import random_model
from x2w_policy_server.checkpoint import save_checkpoint

COMMIT = "a" * 40
SCRIPT = """
import sys
from x2w_policy_server import checkpoint_folder
from x2w_proto.errors import InputError

checkpoint_folder.HUB_TIMEOUT_S = float(sys.argv[2])
try:
    print(checkpoint_folder.read_contract(checkpoint_folder.resolve_checkpoint(sys.argv[1])).robot)
except InputError as error:
    print(error)
"""


@pytest.fixture
def hub_port(tmp_path):
    save_checkpoint(random_model(), tmp_path / "published")
    files = {path.name: path.read_bytes() for path in (tmp_path / "published").iterdir()}
    tree = [
        {"type": "file", "path": name, "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
        for name, body in files.items()
    ]
    information = json.dumps({"id": "acme/fold", "sha": COMMIT}).encode()
    pages = {
        "/api/models/acme/fold": information,
        "/api/models/acme/fold/revision/main": information,
        f"/api/models/acme/fold/tree/{COMMIT}": json.dumps(tree).encode(),
        **{f"/acme/fold/resolve/{COMMIT}/{name}": body for name, body in files.items()},
    }

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            body = pages.get(self.path.partition("?")[0], b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", len(body))
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port
        server.shutdown()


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
