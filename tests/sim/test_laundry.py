from contextlib import closing

import numpy as np
import pytest

from x2w_runtime import Settings
from x2w_sim.laundry.expert import LaundryScript
from x2w_sim.laundry.furniture import LID, basket_at, washer_at
from x2w_sim.laundry.mistakes import LaundryWatch
from x2w_sim.laundry.setup import draw_laundry
from x2w_sim.laundry.success import AT_BASKET, AT_WASHER, PICKED_UP, PUT_IN, last_passed
from x2w_sim.rendering import Renderer
from x2w_sim.rollout import Conditions, Stage
from x2w_sim.scenario import Scenario

SEED = 1
GRIPPERS, WHEELS = slice(20, 22), slice(22, 25)
BASKET, WASHER = basket_at(1, 0, 0), washer_at(0, 2, np.pi / 2)
SHEET = np.array([[x, y, 0] for x in (-0.1, 0.1) for y in (-0.1, 0.1)])


@pytest.fixture(scope="module")
def stage(profile):
    with closing(Stage(profile, Conditions(Scenario("laundry"), 0.1, Settings()))) as stage:
        yield stage


@pytest.fixture(scope="module")
def demonstration(profile, robot):
    """With a skid on both drives. For each tick, also what the scene's checks, the prompt and the watch said."""
    with closing(Stage(profile, Conditions(Scenario("laundry", moved_share=1.0), 0.1, Settings()))) as stage:
        loop, said = stage.begin_scripted(SEED), []
        loop.draws_every_tick, advance, watch = False, loop.advance, LaundryWatch(robot, loop.scene)

        def watched():
            finished, tick = loop.scene.finished, advance()
            said.append((finished, loop.runtime.executor.prompt, watch.mistake(tick.action)))
            return tick

        loop.advance = watched
        return stage.finish(SEED, loop), said


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing is half of an episode's cost, and only the demonstration's pictures are looked at."""
    monkeypatch.setattr(Renderer, "draw", lambda *call: np.full((call[-1], call[-2], 3), 128, np.uint8))


def planned_rows(stage, seed=SEED):
    scene = stage.scene(seed)
    start = np.append(scene.setup.joint_positions, np.zeros(3))
    return LaundryScript(stage.robot, scene).plan(start, np.zeros(25)).rows


def begin_blind(stage, rows, *, attended=False):
    """A policy that plays `rows`, whatever it sees."""

    def play(query):
        return np.vstack(
            [query.prefix, rows.take(query.ticks_moved + np.arange(len(query.prefix), 50), 0, mode="clip")]
        )

    operators = []

    def devices_for(scene):
        operators.extend([stage.operator(scene)] * attended)
        return operators

    return stage.begin(SEED, stage.robot.profile.contract, lambda _: play, devices_for), operators


def run_until(loop, condition):
    while not condition() and loop.now < 10:
        loop.advance()
        loop.runtime.progress.advance_to(loop.scene.finished)


def stands_still(rows):
    rows[:] = rows[0]


def drives_on(rows):
    rows[40:] = rows[40]


def spins(rows):
    rows[20:, WHEELS] += 2


def closes_early(rows):
    rows[70:, GRIPPERS] = 0.02


def opens_on_the_way(rows):
    row = np.argmax(rows[:, GRIPPERS.start] < 0.05) + 55
    rows[row:, GRIPPERS] = np.minimum(0.02 + 0.05 * np.arange(len(rows) - row), 0.6)[:, None]


@pytest.mark.parametrize(
    ("base_pose", "garment_at", "is_held", "passed"),
    [
        ((0.04, 0, 0), (1, 0, 0.3), False, 0),
        ((0.06, 0, 0.3), (1, 0, 0.3), False, AT_BASKET),
        ((0.06, 0, 0.4), (1, 0, 0.3), False, 0),
        ((0.3, 0, 0), (1, 0, 0.39), True, AT_BASKET),
        ((0.3, 0, 0), (1, 0, 0.41), False, AT_BASKET),
        ((0.3, 0, 0), (1, 0, 0.41), True, PICKED_UP),
        ((0, 1.3, 1.5), (0, 2, 0.6), True, AT_WASHER),
        ((0, 1.3, 1.5), (0.14, 2, 0.6), False, PUT_IN),
        ((0, 1.3, 1.5), (0.16, 2, 0.6), False, 0),
        ((0, 1.3, 1.5), (0, 2, 0.66), False, 0),
    ],
)
def test_sub_tasks_are_judged_from_geometry(base_pose, garment_at, is_held, passed):
    assert last_passed(np.array(base_pose), SHEET + garment_at, is_held, BASKET, WASHER) == passed


def test_seeds_span_the_stated_variation(profile):
    setups = [draw_laundry(profile, seed) for seed in range(300)]
    poses = [[(box.x, box.y, np.degrees(box.turn)) for box in (setup.basket, setup.washer)] for setup in setups]
    assert np.ptp(poses, axis=0) / 2 == pytest.approx(np.array([[0.15, 0.25, 20], [0.2, 0.15, 15]]), rel=0.05)
    for field in ("placement", "side", "colour", "base_pose", "joint_positions"):
        assert np.ptp([getattr(setup, field) for setup in setups], axis=0).min() > 0.025
    assert np.ptp([setup.light.colour for setup in setups], axis=0).min() > 0.3


def test_scripted_expert_does_the_laundry_within_limits_despite_skids(demonstration):
    rollout, said = demonstration
    result = rollout.result
    assert (result.success, result.limit_violations, result.events) == (True, 0, ())
    assert result.subtasks == dict.fromkeys(["approach", "pick", "carry", "load"], True)
    assert {mistake for *_, mistake in said} == {""}


def test_scripted_expert_uses_every_action_value_after_its_start(demonstration):
    actions = np.array([tick.action for tick in demonstration[0].ticks if tick.subtask > 0])
    assert actions.shape[1] == 25
    assert np.ptp(actions, axis=0).min() > 0.1


def test_prompt_changes_as_each_check_passes_with_no_stop_or_jump(demonstration, stage, profile):
    rollout, said = demonstration
    prompts = [subtask.prompt for subtask in stage.procedure.subtasks]
    assert {(finished, prompt) for finished, prompt, _ in said} == set(enumerate(prompts))
    actions = np.array([tick.action for tick in rollout.ticks])
    joints, wheels = actions[:, : GRIPPERS.start], actions[:, WHEELS]
    changes = np.flatnonzero(np.diff([tick.subtask for tick in rollout.ticks]))
    for row in (changes[:, None] + np.arange(12)).flat:
        speeds = np.diff(joints[row - 1 : row + 2], axis=0) * 30
        assert max(np.abs(speeds[1]).max(), np.abs(wheels[row]).max() / 10) > 0.2
        assert (np.abs(speeds[1] - speeds[0]) * 30 < profile.per_joint("max_acceleration")[: GRIPPERS.start]).all()


def test_head_sees_the_garment_on_the_way_to_it_and_the_washers_lid_on_the_way_there(demonstration, profile):
    colours = {0: draw_laundry(profile, SEED).colour, 3: LID}
    drawn = [tick for tick in demonstration[0].ticks if tick.images and tick.subtask in colours]
    assert {tick.subtask for tick in drawn} == set(colours)
    for tick in drawn:
        pixels, colour = tick.images["head"].reshape(-1, 3) + 1e-3, np.array(colours[tick.subtask])
        likeness = pixels @ colour / np.linalg.norm(pixels, axis=1) / np.linalg.norm(colour)
        assert (likeness > 0.99).sum() > 30


def test_doing_nothing_fails(stage):
    result = stage.finish(SEED, begin_blind(stage, planned_rows(stage)[:1] * (np.arange(25) < 22))[0]).result
    assert (result.success, result.failure) == (False, "the robot has not reached the basket")


def test_another_seeds_actions_miss_the_garment(stage):
    loop, _ = begin_blind(stage, planned_rows(stage, 3))
    run_until(loop, lambda: loop.scene.accident or loop.scene.has_closed_gripper)
    assert not loop.scene.is_held


@pytest.mark.parametrize(
    ("spoil", "verdict"),
    [(drives_on, "the robot bumped into the furniture"), (opens_on_the_way, "the garment fell on the floor")],
)
def test_accident_fails_the_episode(stage, spoil, verdict):
    spoil(rows := planned_rows(stage))
    loop, _ = begin_blind(stage, rows)
    run_until(loop, lambda: loop.scene.accident)
    assert loop.scene.verdict == verdict


@pytest.mark.parametrize(
    ("spoil", "mistake", "finished"),
    [
        (stands_still, "the robot has stalled", AT_BASKET),
        (spins, "the base is off course", AT_BASKET),
        (drives_on, "the robot is about to hit the furniture", PICKED_UP),
        (closes_early, "the grippers close beside the garment", PICKED_UP),
        (opens_on_the_way, "the grippers open away from the washer", AT_WASHER),
    ],
)
def test_scripted_operator_takes_over_finishes_the_sub_task_and_hands_back(stage, spoil, mistake, finished):
    spoil(rows := planned_rows(stage))
    loop, (operator,) = begin_blind(stage, rows, attended=True)
    events = loop.runtime.executor.events
    run_until(loop, lambda: len(events) == 2)
    assert ([event.kind for event in events], operator.mistakes) == (["takeover", "release"], [mistake])
    assert (loop.scene.finished, loop.scene.accident, loop.scene.world.judge.violations) == (finished, "", 0)
