import pytest
from hypothesis import given
from hypothesis import strategies as st

from x2w_hw.cameras.clocks import DRIFT, STEP_S, OwnClock, WallClock
from x2w_hw.cameras.rate_check import RateCheck

EXPOSURES = [100 + number / 30 for number in range(90)]


class Computer:
    def __init__(self, step_s=0.0, step_at=0.0):
        self.now, self._step_s, self._step_at = 99.0, step_s, step_at

    def monotonic(self):
        return self.now

    def wall(self, at=None):
        at = at or self.now
        return 1.8e9 + at + self._step_s * (at >= self._step_at)


@given(
    step_s=st.sampled_from([-3600, -1, -0.2, -0.05, -0.01, 0.01, 0.05, 1, 3600]),
    step_at=st.floats(100.5, 101),
    delay_s=st.floats(0.001, 0.9),
)
def test_step_of_the_wall_clock_never_makes_a_frame_younger_and_soon_passes(step_s, step_at, delay_s):
    computer = Computer(step_s, step_at)
    clock, errors = WallClock(computer.monotonic, computer.wall), []
    for exposed_at in EXPOSURES:
        computer.now = exposed_at + delay_s
        errors.append(clock.captured_at(computer.wall(exposed_at)) - exposed_at)
    assert max(errors) < STEP_S
    assert errors[-1] == pytest.approx(0, abs=1e-5)


def follow(stamps_and_arrivals):
    computer = Computer()
    clock, found = OwnClock(computer.monotonic), []
    for stamp_s, computer.now in stamps_and_arrivals:
        found.append(clock.captured_at(stamp_s))
    return found


def test_delay_that_builds_up_on_another_clock_shows_as_age():
    found = follow((at - 5000, at + max(0, at - 101)) for at in EXPOSURES)
    assert found[-1] == pytest.approx(EXPOSURES[-1], abs=5 * DRIFT)


def test_backlog_at_the_start_is_not_taken_for_fresh():
    found = follow((at + 5000, max(at, 101)) for at in EXPOSURES)
    assert found[:31] == [None] * 31
    assert found[40:] == pytest.approx(EXPOSURES[40:])


def test_clock_that_goes_back_is_learnt_anew():
    found = follow((at - 60 * (at >= 101), at) for at in EXPOSURES)
    assert found[30] is None
    assert found[40:] == pytest.approx(EXPOSURES[40:])


def test_slow_crystal_does_not_age_frames_over_a_day():
    assert follow((second * (1 - 1e-4), second) for second in range(86400))[-1] == pytest.approx(86399, abs=1e-3)


@pytest.mark.parametrize(("rate_hz", "named"), [(30, False), (29, False), (25, True), (60, True)])
def test_rate_is_judged_without_outages(rate_hz, named):
    check, problems = RateCheck(30), set()
    for number in [*range(rate_hz), *range(2 * rate_hz, 5 * rate_hz)]:
        check.add(number / rate_hz)
        problems.add(check.problem)
    assert any(problems) == named == (f"delivers {rate_hz} frames" in check.problem)
