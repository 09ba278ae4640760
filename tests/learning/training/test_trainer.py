import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from learning.training.squares import SCHEMA, STATE, STILL_AT, picture, recipe, run, write_squares
from x2w_episodes.writer import DatasetWriter
from x2w_learning.training.learner import learning_rate
from x2w_learning.training.recipe import Recipe
from x2w_learning.training.trainer import train
from x2w_policy_server.xr2_policy import load_policy
from x2w_proto import wire
from x2w_proto.errors import InputError, X2WError
from x2w_proto.policy import ChunkRequest

# Dies between the state of step 4 and that step's checkpoint, with a file written but not yet in place.
KILLED_RUN = """
import itertools, os, signal, sys
from pathlib import Path
from learning.training.squares import recipe
from x2w_learning.training.trainer import train

files = itertools.count(0)
os.fsync = lambda _: next(files) == 9 and os.kill(os.getpid(), signal.SIGKILL)
train(Path(sys.argv[1]), Path(sys.argv[2]), recipe(save_every_s=0), lambda _: None)
"""


def contents(folder):
    """Without the logs, which hold the time."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != "logs")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def logged(folder, name):
    return {event.step: event.value for event in EventAccumulator(str(folder / "logs")).Reload().Scalars(name)}


@pytest.fixture(scope="module")
def finished(squares, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    run(squares, out)
    return out


def test_policy_learns_from_pixels(tmp_path):
    dataset = write_squares(tmp_path / "data", episodes=80, frames=1)
    run(dataset, tmp_path / "out", steps=200, batch_size=32, learning_rate=5e-3)
    shutil.rmtree(tmp_path / "out/resume")
    policy = load_policy(str(tmp_path / "out"))

    def first_action(goal):
        request = ChunkRequest({"head": picture(goal)}, STATE, "reach", np.zeros((0, 4)), noise_seed=0)
        return policy.infer(wire.read_request(wire.request_message(request, policy.contract), policy.contract))[0]

    goals = np.random.default_rng(1).uniform(-1, 1, (30, 2))
    actions = np.array([first_action(goal) for goal in goals])
    error, shuffled_error = (np.abs(actions[:, :2] - shown).mean() for shown in (goals, np.roll(goals, 1, axis=0)))
    assert error < 0.15
    assert shuffled_error > 4 * error
    np.testing.assert_allclose(actions[:, 2:], [[STILL_AT, 0.3]] * 30, atol=0.01)


def test_run_killed_while_saving_resumes_to_the_same_weights(squares, finished, tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_RUN, squares, tmp_path], cwd=Path(__file__).parents[2])
    assert killed.returncode == -signal.SIGKILL
    assert load_policy(str(tmp_path)).contract.robot == "toy"
    (events,) = (tmp_path / "logs").iterdir()
    events.rename(events.with_name("events.out.tfevents.0"))  # their names order them only to the second

    assert [report.done for report in run(squares, tmp_path)] == list(range(4, 13))
    assert weights(tmp_path) == weights(finished)
    assert logged(tmp_path, "train/flow_loss") == logged(finished, "train/flow_loss")


@pytest.mark.parametrize("files_written", range(4))
def test_run_cut_short_during_its_first_files_resumes(squares, finished, tmp_path, monkeypatch, files_written):
    allowed = list(range(files_written))
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr("os.fsync", lambda _: allowed.pop())
        run(squares, tmp_path)
    run(squares, tmp_path)
    assert contents(tmp_path) == contents(finished)


def test_finished_run_is_not_trained_again(squares, finished):
    before = contents(finished)
    assert [report.done for report in run(squares, finished, save_every_s=5)] == [12]
    assert contents(finished) == before


def test_compiled_mixed_precision_training_is_one_graph_with_the_same_losses(squares, tmp_path, monkeypatch):
    graphs = []

    def record(graph, _):  # in place of the C++ back end, which takes minutes
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=record))
    fast, plain = run(squares, tmp_path / "fast", compile=True, bfloat16=True), run(squares, tmp_path / "plain")
    assert len(graphs) == 1
    assert fast[-1].flow_loss == pytest.approx(plain[-1].flow_loss, rel=0.02)


def test_validation_is_logged_and_changes_no_weight(squares, tmp_path):
    reports = run(squares, tmp_path / "often", validation_share=0.01, validate_every=5, validation_batches=1)
    run(squares, tmp_path / "once", validation_share=0.01, validation_batches=1)
    losses = logged(tmp_path / "often", "validation/flow_loss")
    assert list(losses) == [5, 10, 12]
    assert losses[12] == pytest.approx(reports[-1].validation_loss)
    assert logged(tmp_path / "often", "train/flow_loss")[7] == pytest.approx(reports[7].flow_loss)
    assert weights(tmp_path / "often") == weights(tmp_path / "once")


def test_epochs_count_the_eligible_frames(squares, tmp_path):
    assert train(squares, tmp_path, recipe(epochs=2.5), lambda _: None) == 4  # 2.5 × 12 frames, in batches of 8
    with pytest.raises(InputError, match="both steps and epochs"):
        Recipe.from_options(steps=5, epochs=1)


def test_seed_changes_the_weights(squares, finished, tmp_path):
    run(squares, tmp_path, seed=1)
    assert weights(tmp_path) != weights(finished)


def test_resuming_with_another_recipe_or_dataset_is_refused_and_loses_nothing(squares, finished, tmp_path):
    before = contents(finished)
    with pytest.raises(InputError, match="steps 12, not 20"):
        run(squares, finished, steps=20)
    with pytest.raises(InputError, match="another dataset"):
        run(write_squares(tmp_path, episodes=3, frames=4, seed=1, prompts=("a", "bb", "ccc")), finished)
    assert contents(finished) == before


def test_folder_that_holds_something_else_is_left_alone(squares, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"holds notes\.txt"):
        run(squares, tmp_path)
    with pytest.raises(InputError, match="as the output folder"):
        run(squares, tmp_path / "notes.txt")
    assert contents(tmp_path) == {Path("notes.txt"): b"mine"}


def test_second_trainer_on_the_same_folder_is_refused(squares, tmp_path):
    with pytest.raises(InputError, match="Another writer has"):
        train(squares, tmp_path, recipe(), lambda _: run(squares, tmp_path))


def test_divergence_stops_training_and_keeps_the_last_finite_checkpoint(squares, tmp_path):
    with pytest.raises(X2WError, match="diverged at step"):
        run(squares, tmp_path, learning_rate=1e20, save_every_s=0)
    assert load_policy(str(tmp_path)).contract.robot == "toy"


def test_empty_dataset_missing_compiler_and_bad_recipe_are_explained(squares, tmp_path, monkeypatch):
    DatasetWriter(tmp_path / "empty", SCHEMA).close()
    with pytest.raises(InputError, match="no episodes"):
        run(tmp_path / "empty", tmp_path / "out")
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(InputError, match="needs no-such-compiler"):
        run(squares, tmp_path / "out", compile=True)
    with pytest.raises(InputError, match=r"Choose from xr2-small, xr2-5b, xr2-keypoints; steps: .* greater than 0"):
        Recipe.from_options(model="xr2-huge", steps=0)


def test_learning_rate_warms_up_and_then_decays_to_zero():
    settings = recipe(steps=1000, warmup_share=0.01, learning_rate=2.0)
    rates = [learning_rate(settings, step) for step in (0, 9, 500, 999)]
    assert rates == pytest.approx([0.2, 2.0, 1.0, 0.0], abs=1e-3)
