"""The real hub client, against a hub of one repository on loopback."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from episodes.samples import edit_info, save

COMMIT = "a" * 40
SCRIPT = """
import sys
from x2w_episodes import hub
from x2w_episodes.reader import Dataset
from x2w_proto.errors import InputError

hub.TIMEOUT_S = float(sys.argv[1])
for name in sys.argv[2:]:
    try:
        episode = Dataset(name).episode(1)
        print(episode.seed, len(list(episode.frames("head"))))
    except InputError as error:
        print(error)
"""


@pytest.fixture
def hub_port(tmp_path):
    published = tmp_path / "published"
    for folder, seeds in [(".", [0, 1]), ("sets/second", [3, 5]), ("escaping", [0, 1])]:
        save(published / folder, seeds)
    edit_info(published / "escaping", data_path="../data/chunk-000/file-{file_index:03d}.parquet")
    files = {str(path.relative_to(published)): path.read_bytes() for path in published.rglob("*") if path.is_file()}
    tree = [
        {"type": "file", "path": name, "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
        for name, body in files.items()
    ]
    information = json.dumps({"id": "acme/folds", "sha": COMMIT}).encode()
    pages = {
        "/api/datasets/acme/folds": information,
        "/api/datasets/acme/folds/revision/main": information,
        f"/api/datasets/acme/folds/tree/{COMMIT}": json.dumps(tree).encode(),
        **{f"/datasets/acme/folds/resolve/{COMMIT}/{name}": body for name, body in files.items()},
    }

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            body = pages.get(unquote(self.path.partition("?")[0]), b"")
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


def read(names, port, home, timeout_s=30):
    # None of the user's own environment, which may hold a token or a proxy.
    environment = {"PATH": os.defpath, "HOME": str(home), "HF_ENDPOINT": f"http://127.0.0.1:{port}"}
    environment["HF_HUB_DISABLE_TELEMETRY"] = "1"
    command = [sys.executable, "-c", SCRIPT, str(timeout_s), *names]
    return subprocess.check_output(command, cwd=home, env=environment, text=True, timeout=60).splitlines()


def test_only_what_is_read_is_downloaded_and_it_then_loads_without_the_hub(hub_port, tmp_path):
    names = ["acme/folds", "acme/folds/sets/second"]
    assert read(names, hub_port, tmp_path) == ["1 5", "5 6"]
    videos = list(tmp_path.glob(".cache/**/*.mp4"))
    assert {(path.name, path.is_symlink()) for path in videos} == {("file-001.mp4", True)}
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert read(names, silent.getsockname()[1], tmp_path, timeout_s=0.1) == ["1 5", "5 6"]


def test_wrong_names_and_paths_that_lead_outside_are_refused(hub_port, tmp_path):
    names = ["acme/folds", "acme/folds/escaping", "acme/folds/sets", "outputs/folds"]
    _, escaping, no_dataset, mistyped = read(names, hub_port, tmp_path)
    assert "leads outside the dataset" in escaping
    assert "has no meta/info.json" in no_dataset
    assert f"neither a folder ({tmp_path}/outputs/folds does not exist) nor a dataset" in mistyped
