import numpy as np
import pytest

from x2w_episodes.reader import Dataset
from x2w_learning.collection import collect
from x2w_proto.errors import InputError
from x2w_sim.fold import rehearsal
from x2w_sim.replay import read_scenario
from x2w_sim.scenario import Scenario
from x2w_sim.seeds import TEST


def run(profile, seeds, out, workers=1):
    return list(collect(profile, Scenario("fold", moved_share=0.5), seeds, out, workers=workers))


def test_collection_resumes_and_is_the_same_on_any_number_of_workers(profile, tmp_path):
    run(profile, range(1), tmp_path / "serial")
    assert [result and result.seed for result in run(profile, range(2), tmp_path / "serial")] == [None, 1]
    run(profile, range(2), tmp_path / "parallel", workers=2)
    serial, parallel = Dataset(tmp_path / "serial"), Dataset(tmp_path / "parallel")
    assert len(serial) == len(parallel) == 2
    episode = serial.episode(1)
    assert np.array_equal(episode.state, parallel.episode(1).state)
    assert (episode.seed, episode.success, set(episode.prompts)) == (1, True, {"fold the cloth"})

    # Row i's action is the target for the moment of row i's observation, and not for its neighbour's.
    errors = [
        np.abs(np.roll(episode.action, lag, axis=0)[5:-5, :20] - episode.state[5:-5, :20]).mean() for lag in (-1, 0, 1)
    ]
    assert errors[1] < min(errors[0], errors[2]) / 5


def test_seed_of_another_scenario_is_not_taken_for_the_one_that_was_asked_for(profile, tmp_path):
    run(profile, range(1), tmp_path)
    hard = Scenario("fold", "hard", 0.5)
    assert [result.seed for result in collect(profile, hard, range(1), tmp_path, workers=1)] == [0]
    assert list(collect(profile, hard, range(1), tmp_path, workers=1)) == [None]
    assert [read_scenario(record.scenario).variation for record in Dataset(tmp_path).records] == ["plain", "hard"]


def test_failed_demonstration_is_left_out(profile, tmp_path, monkeypatch):
    monkeypatch.setattr(rehearsal, "GRASP_HEIGHT", 0.1)
    assert [result.success for result in run(profile, range(1), tmp_path)] == [False]
    assert len(Dataset(tmp_path)) == 0


def test_test_seeds_are_never_collected(profile, tmp_path):
    with pytest.raises(InputError, match="training pool"):
        run(profile, TEST[:1], tmp_path)
