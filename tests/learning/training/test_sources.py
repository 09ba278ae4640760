"""What training takes from a recording and from the corpus, and which robot its checkpoint is for."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from episodes.foreign import write_corpus
from episodes.samples import edit_column, edit_info
from learning.training.squares import SCHEMA, STATE, picture, recipe
from x2w_episodes.frame import Control, Frame
from x2w_episodes.reader import Dataset
from x2w_episodes.writer import DatasetWriter
from x2w_hw.profile import load_profile
from x2w_learning.training.dataset_contract import dataset_contract
from x2w_learning.training.stretches import Stretch, stretches
from x2w_learning.training.trainer import train
from x2w_learning.training.training_set import TrainingSet
from x2w_policy_server.checkpoint_folder import read_contract
from x2w_policy_server.tokenizer import Tokenizer
from x2w_proto.errors import InputError


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), episodes=1)


@pytest.fixture
def own_robot(edited_profile):
    return load_profile(edited_profile('name = "x2w-stand-in"', 'name = "mine"'))


def record(path, marks):
    """A row for each mark: H is held, and G a gap. The first action value is the row's number."""
    with DatasetWriter(path, SCHEMA) as writer:
        frames = (
            Frame(
                STATE,
                np.array([row, 0, 0, 1]),
                {"head": picture((0, 0))},
                "reach",
                control=Control.HOLD if mark == "H" else Control.POLICY,
                gap=mark == "G",
            )
            for row, mark in enumerate(marks)
        )
        writer.save_episode(frames, success=True)
    return Dataset(path)


def load(dataset, horizon):
    contract = dataset_contract(dataset.schema, recipe()).model_copy(update={"horizon": horizon})
    return TrainingSet(dataset, contract, Tokenizer(recipe().model.text.vocabulary), lambda _: None)


def test_no_chunk_holds_or_crosses_a_held_row_or_a_gap(tmp_path):
    data = load(record(tmp_path, "....HH..G...G..H"), horizon=3)
    chunks = data.chunks(torch.arange(len(data)))
    assert chunks[..., 0].tolist() == [[0, 1, 2], [1, 2, 3], [9, 10, 11], [13, 14, 14], [14, 14, 14]]
    assert len(data.images(torch.arange(len(data)))[0]) == 5


@pytest.mark.parametrize("ending", [{"interrupted": True}, {"success": None}])
def test_an_interruption_or_a_time_limit_is_not_learnt_as_a_stop(tmp_path, ending):
    episode = replace(record(tmp_path, ".....").episode(0), **ending)
    assert stretches(episode, 3) == [Stretch(slice(0, 5), 3)]


def test_dataset_of_only_held_rows_is_refused(tmp_path):
    with pytest.raises(InputError, match="nothing to learn from"):
        load(record(tmp_path, "HHH"), horizon=3)


def test_frames_under_markers_are_left_out(corpus):
    data = load(Dataset(corpus), horizon=50)
    assert data.states[:, 0].tolist() == [*range(4, 9), *range(62, 76)]
    assert set(data.actions[:, 0].tolist()) == {*range(4, 58), *range(62, 76)}


def test_corpus_trains_a_checkpoint_for_the_given_robot_only(corpus, own_robot, profile, tmp_path):
    train(corpus, tmp_path / "out", recipe(steps=2), lambda _: None, own_robot)
    contract = read_contract(tmp_path / "out")
    own_robot.require_fit(contract, "it")
    with pytest.raises(InputError, match='trained for the robot "mine"'):
        profile.require_fit(contract, "it")


def test_corpus_needs_a_profile_with_its_cameras(corpus, edited_profile, tmp_path):
    with pytest.raises(InputError, match="Give --robot PROFILE"):
        train(corpus, tmp_path / "out", recipe(), lambda _: None)
    renamed = load_profile(edited_profile('{ name = "head", frame', '{ name = "top", frame'))
    with pytest.raises(InputError, match='expects the camera "head"'):
        train(corpus, tmp_path / "out", recipe(), lambda _: None, renamed)


def test_profile_relabels_neither_other_joints_nor_the_stand_in(own_robot, tmp_path):
    record(tmp_path / "data", "..")
    with pytest.raises(InputError, match=r'expects "x\.position" as action value 0'):
        train(tmp_path / "data", tmp_path / "out", recipe(), lambda _: None, own_robot)
    edit_info(tmp_path / "data", robot_type="x2w-stand-in")
    with pytest.raises(InputError, match="shows the stand-in"):
        train(tmp_path / "data", tmp_path / "out", recipe(), lambda _: None, own_robot)


def test_validation_set_with_zeroed_actions_is_refused(tmp_path):
    write_corpus(tmp_path, episodes=1)
    edit_column(tmp_path / "data/chunk-000/episode_000000.parquet", "action", np.zeros((80, 89)).tolist())
    with pytest.raises(InputError, match="Every action"):
        load(Dataset(tmp_path), horizon=50)
