import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from policy_server.backends.toy import request_for, write_mapping
from x2w_policy_server.backends.lerobot_folder import only_checkpoint_in
from x2w_policy_server.backends.sources import is_foreign, load_foreign
from x2w_proto.errors import InputError

EXAMPLES = Path(__file__).parents[3] / "examples"
PLAIN = "class Mine:\n    def infer(self, observation):\n        return [[0, 0, ANGLE, 0]] * 20\n"


@pytest.fixture(autouse=True)
def forget_imports(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    yield
    for name in ("mine", "neighbour", "lab", "lab.mine", "lab.neighbour", "own_policy"):
        sys.modules.pop(name, None)


def lerobot_folder(path):
    path.mkdir(parents=True)
    (path / "config.json").write_text('{"type": "act", "input_features": {}}')
    return path


def test_choosing_a_back_end_imports_none_of_their_libraries():
    script = "import sys, x2w_policy_server.backends.sources; print({'torch', 'websockets'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_only_schemes_and_lerobot_folders_are_foreign(tmp_path):
    (tmp_path / "transformers").mkdir()
    (tmp_path / "transformers" / "config.json").write_text('{"model_type": "qwen3_vl"}')
    assert all(map(is_foreign, ["openpi://127.0.0.1:8000", "python://a.py:B", str(lerobot_folder(tmp_path / "act"))]))
    assert not any(map(is_foreign, ["demo", "acme/fold", "transformers", "transformers/config.json", "x" * 5000]))


def test_training_folder_means_its_only_or_its_last_checkpoint(tmp_path):
    steps = tmp_path / "run" / "checkpoints"
    first = lerobot_folder(steps / "000100" / "pretrained_model")
    assert {only_checkpoint_in(folder) for folder in (first, first.parent, steps, steps.parent)} == {first}
    second = lerobot_folder(steps / "000200" / "pretrained_model")
    assert is_foreign("run")
    with pytest.raises(InputError, match=r"holds 2 LeRobot checkpoints.*000200"):
        load_foreign("run", write_mapping(tmp_path))
    (steps / "last").symlink_to("000200")
    assert only_checkpoint_in(steps) == only_checkpoint_in(steps.parent) == second


def test_missing_mapping_or_lerobot_says_how_to_get_it(tmp_path, monkeypatch):
    lerobot_folder(tmp_path / "act")
    monkeypatch.setitem(sys.modules, "x2w_policy_server.backends.lerobot_policy", None)
    with pytest.raises(InputError, match="x2w mapping --out"):
        load_foreign("act", None)
    with pytest.raises(InputError, match=r"Python 3\.12.*pip install"):
        load_foreign("act", write_mapping(tmp_path))


@pytest.mark.parametrize(("name", "mapping"), [("LookAtLight", None), ("MappedLookAtLight", "own_policy.toml")])
def test_examples_turn_the_head_to_the_light_and_hold_the_rest(profile, name, mapping):
    policy = load_foreign(f"python://{EXAMPLES}/own_policy.py:{name}", mapping and EXAMPLES / mapping)
    profile.require_fit(policy.contract, name)
    image, yaw = np.zeros((48, 64, 3), np.uint8), policy.contract.action_names.index("head_yaw.position")
    image[:, :32] = 255
    request = replace(request_for(policy.contract), images={"head": image})
    assert policy.infer(request)[:, yaw] == pytest.approx(request.state[yaw] + 0.01 * np.arange(30), abs=1e-6)
    assert len(policy.contract.held_actions) == 24


@pytest.mark.parametrize(("target", "neighbour"), [("lab/mine.py:Mine", "neighbour"), ("lab.mine:Mine", ".neighbour")])
def test_class_loads_from_a_file_or_a_module_and_imports_its_neighbours(tmp_path, target, neighbour):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "neighbour.py").write_text("ANGLE = 0.5")
    (tmp_path / "lab" / "mine.py").write_text(f"from {neighbour} import ANGLE\n{PLAIN}")
    policy = load_foreign(f"python://{target}", write_mapping(tmp_path))
    assert set(policy.infer(request_for(policy.contract))[:, 1]) == {0.5}


@pytest.mark.parametrize(
    ("target", "text", "named"),
    [
        ("mine.py", PLAIN, "names no class"),
        ("other.py:Mine", PLAIN, "other.py is not a Python file"),
        ("no_such_module:Mine", PLAIN, "No module named 'no_such_module'"),
        ("mine.py:Yours", PLAIN, 'no class "Yours" with a method infer. It has: Mine'),
        ("mine.py:Mine", PLAIN, "has no contract.*--mapping"),
        ("mine.py:Mine", PLAIN + "    contract = {}", "a dict as its contract"),
        ("mine.py:Mine", PLAIN + "    def __init__(self, path): ...", "required positional argument: 'path'"),
        ("mine.py:Mine", "\n1 / 0", r'(?s)mine.py", line 2.*ZeroDivisionError'),
        ("mine.py:Mine", "def", "SyntaxError"),
        ("mine.py:Mine", "raise SystemExit(3)", "SystemExit: 3"),
        ("json.py:Mine", PLAIN, "Rename json.py"),
    ],
)
def test_bad_class_is_refused_with_its_cause(tmp_path, target, text, named):
    (tmp_path / ("json.py" if target.startswith("json") else "mine.py")).write_text(text)
    with pytest.raises(InputError, match=named):
        load_foreign(f"python://{target}", None)


def test_mapping_for_a_class_with_a_contract_is_refused_and_not_ignored(tmp_path):
    with pytest.raises(InputError, match="Leave out --mapping"):
        load_foreign(f"python://{EXAMPLES}/own_policy.py:LookAtLight", write_mapping(tmp_path))
