import numpy as np
import pytest

from x2w_proto.layout import Layout
from x2w_runtime.delay import DelayEstimate
from x2w_runtime.observation import MeasurementHistory
from x2w_runtime.report import wilson_interval
from x2w_runtime.timeline import Timeline, ensemble

LAYOUT = Layout(("joint",), (), ("wheel",))


def test_newest_chunk_has_6_percent_under_acts_rule_and_all_under_a_steep_decay():
    ages_s, only_newest = np.arange(16) / 10, np.eye(16)[:, :1]
    assert ensemble(only_newest, ages_s, -0.1) == pytest.approx(0.058, abs=0.001)
    assert ensemble(only_newest, ages_s + 1, 1e6) == 1


def test_overlapping_chunks_are_averaged_only_on_open_rows_and_an_exact_zero_votes():
    timeline = Timeline(LAYOUT, 0, np.zeros(2), decay_per_s=0)
    timeline.add(0, np.full((50, 2), 4.0))
    timeline.rows(0, 5)
    timeline.add(3, np.zeros((50, 2)))
    assert timeline.rows(3, 7)[:, 1].tolist() == [4, 4, 2, 2]


def test_past_the_plan_joints_keep_their_targets_and_wheels_stop():
    timeline = Timeline(LAYOUT, 0, np.zeros(2), decay_per_s=0)
    timeline.add(0, np.array([[1.0, 5.0], [2.0, 5.0]]))
    assert timeline.rows(0, 4).tolist() == [[1, 5], [2, 5], [2, 0], [2, 0]]


def test_quantile_covers_jitter_that_the_mean_misses_and_ignores_one_spike():
    estimates = {rule: DelayEstimate(rule) for rule in ("mean", "quantile")}
    for estimate in estimates.values():
        for round_trip_s in [0.05, 0.05, 0.05, 0.11] * 5:
            estimate.add(round_trip_s)
    assert (estimates["mean"].ticks(), estimates["quantile"].ticks()) == (2, 4)
    estimates["quantile"].add(0.9)
    assert estimates["quantile"].ticks() == 4


def test_state_is_interpolated_to_the_capture_time():
    history = MeasurementHistory()
    for stamp in (1.0, 2.0, 3.0):
        history.add(stamp, np.array([10 * stamp]))
    assert [history.at(time_s)[0] for time_s in (0.0, 1.25, 2.5, 9.0)] == [10, 12.5, 25, 30]


def test_wilson_interval_matches_the_textbook():
    assert wilson_interval(80, 100) == pytest.approx((0.7112, 0.8666), abs=1e-4)
    assert wilson_interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
