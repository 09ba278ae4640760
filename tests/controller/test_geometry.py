"""The compiled geometry and the stop plan, against Pinocchio, coal and plain sums."""

import coal
import numpy as np
import pinocchio as pin
import pytest

from x2w_controller.motion.drives import drive_table
from x2w_controller.motion.keep_out import see_zones, zone_gap, zone_table
from x2w_controller.motion.kinematics import add_point_slope, build_skeleton, place
from x2w_controller.motion.self_collision import pair_gap
from x2w_controller.motion.stop_plan import PLAN_ROWS, motion_at, plan_stop
from x2w_controller.motion.tables import Labels, table
from x2w_hw.model import RobotModel
from x2w_hw.profile import load_profile
from x2w_hw.sections import Zone


def random_segments(random, count):
    ends = random.uniform(-0.5, 0.5, (count, 3, 3))
    ends[::5, 1] = ends[::5, 0] + (0.3, 0, 0)
    ends[::7, 1] = ends[::7, 0]
    ends[:, 2] = ends[:, :2].mean(axis=1)
    halves = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) / 2
    return ends, table({"half_length": float, "radius": float}, [{"half_length": h, "radius": 0.01} for h in halves])


def as_coal(ends):
    span = ends[1] - ends[0]
    turn = pin.Quaternion.FromTwoVectors(np.array([0.0, 0, 1]), span).matrix() if span.any() else np.eye(3)
    return coal.Capsule(0.01, np.linalg.norm(span)), coal.Transform3s(turn, ends[2])


def coal_distance(*shapes_and_places):
    return coal.distance(*shapes_and_places, coal.DistanceRequest(), coal.DistanceResult())


@pytest.mark.parametrize("knee", ["revolute", "prismatic"])
def test_capsules_and_their_slopes_agree_with_pinocchio(edited_profile, knee):
    path = edited_profile()
    urdf = path.with_name("x2w_stand_in.urdf")
    urdf.write_text(urdf.read_text().replace('"waist_knee" type="revolute"', f'"waist_knee" type="{knee}"'))
    robot = RobotModel(profile := load_profile(path))
    skeleton, positions = build_skeleton(robot), np.random.default_rng(0).uniform(*profile.per_joint("range").T)
    ends = np.zeros((len(skeleton.capsules), 3, 3))
    place(skeleton, positions, ends)
    for index, capsule in enumerate(profile.collision.capsules):
        frame = robot.model.getFrameId(capsule.link)
        pose = robot.in_tree_order(positions)
        jacobian = pin.computeFrameJacobian(robot.model, robot.data, pose, frame, pin.WORLD)[:, robot.slots]
        pin.framesForwardKinematics(robot.model, robot.data, pose)
        point, direction, slope = robot.data.oMf[frame].act(np.array(capsule.end)), (0.6, 0.0, 0.8), np.zeros(25)
        assert ends[index, 1] == pytest.approx(point)
        add_point_slope(skeleton, skeleton.capsules["body"][index], tuple(point), direction, slope)
        assert slope[:22] == pytest.approx((jacobian[:3].T + np.cross(jacobian[3:].T, point)) @ direction, abs=1e-12)


def test_gaps_between_capsules_agree_with_coal():
    ends, capsules = random_segments(np.random.default_rng(0), 40)
    pair = table({"first": int, "second": int, "radius": float}, [{"radius": 0.02}])[0]
    for first, second in zip(*np.triu_indices(40, 1), strict=True):
        pair["first"], pair["second"] = first, second
        expected = coal_distance(*as_coal(ends[first]), *as_coal(ends[second]))
        assert pair_gap(pair, capsules, ends, np.inf) == pytest.approx(expected, abs=1e-6)
        assert pair_gap(pair, capsules, ends, 0.0) <= expected + 1e-6


def test_gaps_to_a_box_and_a_plane_agree_with_coal_from_a_moved_base():
    box = Zone(name="box", frame="odometry", centre=(1.0, 2.1, 0.0), size=(0.2, 0.4, 0.1), yaw=0.5 + np.pi / 2)
    plane = Zone(name="slope", frame="base", point=(0.0, 0.0, -1.0), normal=(0.0, 3.0, 4.0))
    zones, (ends, capsules) = zone_table([box, plane]), random_segments(np.random.default_rng(1), 300)
    see_zones(zones, (1.0, 2.0, np.pi / 2))
    seen_box = coal.Box(0.2, 0.4, 0.1), coal.Transform3s(pin.utils.rotate("z", 0.5), np.array([0.1, 0, 0]))
    for capsule, segment in zip(capsules, ends, strict=True):
        gap, expected = zone_gap(zones[0], capsule, segment, np.inf), coal_distance(*as_coal(segment), *seen_box)
        assert max(gap, 0) == pytest.approx(max(expected, 0), abs=1e-5)
        height = ((segment[:2] - plane.point) @ (0, 0.6, 0.8)).min()
        assert zone_gap(zones[1], capsule, segment, np.inf) == pytest.approx(height - 0.01)


@pytest.mark.parametrize("seed", range(6))
def test_stop_plan_is_the_sum_of_its_ticks_keeps_the_limits_and_ends_at_rest(profile, seed):
    drives, random = drive_table(profile, Labels()), np.random.default_rng(seed)
    plan, motions = np.zeros((PLAN_ROWS, 25)), np.zeros((1000, 3, 25))
    plan[2] = random.uniform(-1, 1, 25) * drives["max_acceleration"]
    plan[1] = random.uniform(-1, 1, 25) ** (2 * seed + 1) * (drives["max_velocity"] - 0.02 * np.abs(plan[2]))
    plan_stop(drives, plan)
    for tick, motion in enumerate(motions):
        motion_at(drives, plan, float(tick), motion)
    assert np.array_equal(motions[0], plan[:3])
    assert np.diff(motions[:, :2], axis=0) * 1000 == pytest.approx(motions[1:, 1:], abs=1e-9)
    assert not motions[-1, 1:].any()
    for row, limit in ((motions[:, 1], "velocity"), (motions[:, 2], "acceleration")):
        assert (np.abs(row) <= drives[f"max_{limit}"]).all()
    assert (np.abs(np.diff(motions[:, 2], axis=0)) * 1000 <= drives["max_jerk"] + 1e-9).all()
