"""The real hub client, against a hub of one repository on loopback."""

import os
import socket
import subprocess
import sys

import pytest

from episodes.samples import edit_info, save
from loopback_hub import publishing

SCRIPT = """
import sys
from x2w_proto import hub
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
    with publishing(published, "acme/folds", "datasets") as port:
        yield port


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
