import numpy as np
import pytest

from learning.reporting.takeovers import drop_columns, record
from x2w_episodes.reader import Dataset
from x2w_learning.reporting.activity import Activity
from x2w_learning.reporting.burden import burden
from x2w_learning.reporting.progress_bins import ProgressBins
from x2w_proto.errors import InputError


@pytest.mark.parametrize("absent", [(), ("int_state", "control", "gap")])
def test_burden_counts_corrections_and_no_demonstration(tmp_path, absent):
    episodes = [("OOO" + "." * 15 + "O" * 12, True), ("." * 20, True), ("O" * 10, True)]
    found = burden(Dataset(drop_columns(record(tmp_path, *episodes), *absent)))
    assert found.takeovers_per_episode == pytest.approx(2 / 3)
    assert found.seconds_per_episode == pytest.approx(0.5 / 3)
    assert (found.share_of_frames, found.seconds_per_takeover, found.longest_frames) == (0.25, 0.25, 12)


def test_burden_is_unknown_without_labels(tmp_path):
    path = drop_columns(record(tmp_path, ("..O", True)), "int_state", "intervention")
    with pytest.raises(InputError, match="takeovers are unknown"):
        burden(Dataset(path))


def test_bins_pool_frames_and_leave_short_takeovers_in_the_denominator():
    bins = ProgressBins()
    bins.add(np.arange(300) >= 150)
    bins.add(np.arange(100) < 14)
    assert bins.frames.tolist() == [8] * 50
    assert bins.taken.tolist() == [0] * 25 + [6] * 25
    # Bin 27 is 2.5 bins past the step, where a Gaussian of 3 bins has covered 80% of it.
    assert bins.rates()[[0, 27, 49]] == pytest.approx([0, 0.75 * 0.8, 0.75], abs=0.005)


def test_an_episode_shorter_than_the_bins_has_a_whole_curve():
    bins = ProgressBins()
    bins.add(np.ones(20, bool))
    assert bins.rates() == pytest.approx(np.ones(50))


@pytest.mark.parametrize(
    ("name", "offset", "rows", "parts"),
    [
        ("left_elbow.position", 0.021, [0, 1, 2], {"left_arm"}),
        ("left_elbow.position", 0.019, [4, 5, 6], set()),
        ("left_elbow.position", 0.5, [3, 4, 6, 7], set()),
        ("waist_hip.position", -0.011, [4, 5, 6], {"waist"}),
        ("right_gripper.position", 0.27, [4, 5, 6], {"right_arm"}),
        ("right_gripper.position", 0.25, [4, 5, 6], set()),
        ("wheel_rear.velocity", 0.1, [4, 5, 6], {"base"}),
        ("wheel_rear.velocity", 0.01, [4, 5, 6], set()),
    ],
)
def test_a_part_is_active_beyond_its_threshold_for_three_frames(profile, name, offset, rows, parts):
    state, action = np.zeros((10, len(profile.layout.state_names))), np.zeros((10, profile.drive_count))
    action[rows, profile.layout.action_names.index(name)] = offset
    assert Activity(profile).active_parts(state, action) == parts


def test_an_arm_that_tracks_its_moving_target_exactly_is_active(profile):
    state = np.zeros((10, len(profile.layout.state_names)))
    state[:, profile.layout.joints.index("right_elbow")] = 0.01 * np.arange(10)
    action = state[:, : profile.drive_count]
    assert Activity(profile).active_parts(state, action) == {"right_arm"}
    assert Activity(profile).active_parts(state[:2], action[:2]) == set()
