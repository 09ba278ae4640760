"""What torque and tipping share. Each is a margin that is linear in Pinocchio's inverse dynamics of a floating robot.

A margin is 1 with no load, and 0 at the limit.
"""

import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from x2w_controller.motion.drives import ACCELERATION
from x2w_controller.motion.odometry import twist_of
from x2w_controller.motion.problem import Problem, add_damper, add_row
from x2w_controller.motion.stop_plan import HOLD, PLATEAU, motion_at, ticks_to_rest
from x2w_controller.motion.tables import NO_LIMIT, Labels, Record, Table, table
from x2w_controller.motion.tipping import tipping_loads
from x2w_controller.motion.torque import torque_loads
from x2w_controller.motion.vectors import dot, load
from x2w_hw.model import joint_slots
from x2w_hw.profile import Profile
from x2w_hw.sections import HOLDING_SHARE
from x2w_proto.arrays import Array, Indices
from x2w_proto.compiled import compiled
from x2w_proto.local_messages import POSITION, VELOCITY

WATCHED = 0.4
"""Below this margin, anywhere in a stop, a load gets rows in the QP."""
HOLDING_MARGIN = 1 - HOLDING_SHARE
REST_MARGIN = 0.14
"""A stop must end with this much, and may use up ALLOWANCE of it on the way. The rest is for between samples."""
ALLOWANCE = 0.06
APPROACH_SHARE = 0.3
"""Of what is left above the rest margin, which one tick may use."""
GENTLE, GRIPPER_GENTLE = 0.05, 0.25
"""Far from every limit, a group that brakes with less than this share of its accelerations is not sampled."""
SAMPLE_TICKS, SAMPLES_PER_GROUP = 50, 7
ROUNDING = 1e-9
X, Y, YAW = 0, 1, 5
COLUMNS = {"offset": float, "slots": (int, 3), "weights": (float, 3), "label": int}


class Loads(NamedTuple):
    table: Table
    slots: Indices
    """Of each joint in Pinocchio's velocities. In its positions, the base's quaternion makes it one more."""
    wheel_twists: Array
    ticks: Array
    positions: Array
    rates: Array
    efforts: Array
    """The samples of a stop: their ticks, Pinocchio's q, its v and a, and what its RNEA makes of them."""
    inertia: Array
    gravity_slope: Array
    gravity: Array
    """At the present pose, filled only while a load is watched."""
    sampled: Array
    """A motion to write into."""


def build_loads(profile: Profile, model: pin.Model, wheel_twists: Array, groups: int, labels: Labels) -> Loads:
    slots, weight_n = joint_slots(model, profile), -model.gravity.linear[2] * pin.computeTotalMass(model)
    rows = table(COLUMNS, [*torque_loads(profile, slots, labels), *tipping_loads(profile, weight_n, labels)])
    most, size = 2 + SAMPLES_PER_GROUP * groups, model.nv
    samples = np.zeros(most), np.tile(pin.neutral(model), (most, 1)), np.zeros((most, 2, size)), np.zeros((most, size))
    present = np.zeros((size, size)), np.zeros((size, size)), np.zeros(size)
    return Loads(rows, slots, wheel_twists, *samples, *present, np.zeros((3, profile.drive_count)))


@compiled
def _weighted(row: Record, efforts: Array) -> float:
    return dot(load(row.weights), (efforts[row.slots[0]], efforts[row.slots[1]], efforts[row.slots[2]]))


@compiled
def margin(row: Record, efforts: Array) -> float:
    return row.offset + _weighted(row, efforts)


@compiled
def add_load_rows(problem: Problem, drives: Table, motion: Array, loads: Loads, efforts: Array, margins: Array) -> None:
    """`efforts` are the present ones. `margins` has each load's at the end of the stop, and its least on the way."""
    joints, slope = problem.joints, problem.slope
    for index in range(len(loads.table)):
        row = loads.table[index]
        if margins[1, index] >= WATCHED:
            continue
        slope[:] = 0.0
        for joint in range(joints):
            slope[joint] = _weighted(row, loads.gravity_slope[:, loads.slots[joint]])
        add_damper(problem, drives, motion, margin(row, loads.gravity) - HOLDING_MARGIN, row.label)

        inertia = loads.inertia
        by_twist = _weighted(row, inertia[X]), _weighted(row, inertia[Y]), _weighted(row, inertia[YAW])
        present = 0.0
        for drive in range(len(drives)):
            if drive < joints:
                slope[drive] = _weighted(row, inertia[loads.slots[drive]])
            else:
                slope[drive] = dot(load(loads.wheel_twists[drive - joints]), by_twist)
            present += slope[drive] * motion[ACCELERATION, drive]
        spare = margin(row, efforts) - min(REST_MARGIN, margins[0, index] - ALLOWANCE / 2)
        add_row(problem, present - APPROACH_SHARE * spare, row.label)


@compiled
def write_sample(loads: Loads, sample: int, motion: Array) -> None:
    joints, rates = len(loads.slots), loads.rates[sample]
    for joint in range(joints):
        slot = loads.slots[joint]
        loads.positions[sample, slot + 1] = motion[POSITION, joint]
        rates[0, slot], rates[1, slot] = motion[VELOCITY, joint], motion[ACCELERATION, joint]
    rates[0, X], rates[0, Y], rates[0, YAW] = twist_of(loads.wheel_twists, motion[VELOCITY, joints:])
    rates[1, X], rates[1, Y], rates[1, YAW] = twist_of(loads.wheel_twists, motion[ACCELERATION, joints:])


@compiled
def _add_tick(ticks: Array, count: int, tick: float) -> int:
    for sample in range(count):
        if abs(ticks[sample] - tick) < 1:
            return count
    ticks[count] = tick
    return count + 1


@compiled
def sample_stop(loads: Loads, drives: Table, plan: Array, closely: bool) -> int:
    """Write the samples and count them: the plan's start, its end, and the corners of each group's acceleration.

    Along a plateau a load changes only with pose and speed, which matters `closely` to a limit, or at speed.
    """
    ticks, count, end = loads.ticks, 2, 0.0
    for index in range(len(drives)):
        end = max(end, ticks_to_rest(drives[index], plan[HOLD, index]))
    ticks[0], ticks[1] = 0.0, end
    done = 0  # a bit for each group
    for index in range(len(drives) if len(loads.table) else 0):
        drive, hold = drives[index], plan[HOLD, index]
        gentle = GRIPPER_GENTLE if drive.is_gripper else ROUNDING if closely else GENTLE
        if abs(plan[PLATEAU, index]) < gentle * drive.max_acceleration or done >> drive.group & 1:
            continue
        done |= 1 << drive.group
        count = _add_tick(ticks, count, drive.ramp)
        is_fast = hold > 3 * SAMPLE_TICKS
        if drive.is_gripper or not (closely or is_fast):  # a gripper is too light to matter but to its own torque
            continue
        steps = min(math.ceil(hold / SAMPLE_TICKS), SAMPLES_PER_GROUP - 3)
        for step in range(1, steps + 1):
            count = _add_tick(ticks, count, drive.ramp + hold * step / steps)
        count = _add_tick(ticks, count, ticks_to_rest(drive, hold))
        if hold > SAMPLE_TICKS:  # the velocity can bulge within the ramp
            count = _add_tick(ticks, count, drive.ramp / 2)
    count = count if len(loads.table) else 1
    for sample in range(count):
        motion_at(drives, plan, ticks[sample], loads.sampled)
        write_sample(loads, sample, loads.sampled)
    return count


@compiled
def load_exceeded_by_stop(loads: Loads, samples: int, margins: Array) -> int:
    """If there is none, `margins` become this stop's. A load that is too high already may only not grow."""
    exceeded = NO_LIMIT
    for index in range(len(loads.table)):
        row = loads.table[index]
        least = math.inf
        for sample in range(samples):
            least = min(least, margin(row, loads.efforts[sample]))
        margins[1, index] = least
        needed = min(REST_MARGIN, margins[0, index]) - ROUNDING
        if not (margin(row, loads.efforts[1]) >= needed and least >= needed - ALLOWANCE):
            exceeded = row.label
    for index in range(len(loads.table) if exceeded == NO_LIMIT else 0):
        margins[0, index] = margin(loads.table[index], loads.efforts[1])
    return exceeded
