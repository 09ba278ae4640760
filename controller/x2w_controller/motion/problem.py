"""One tick's QP over the next acceleration: minimise ½|x − goal|², with least ≤ x ≤ most and rows·x ≥ needs.

x is measured from the anchor, which is to brake, in shares of each drive's acceleration limit. There is one x for
each joint. The base has a single one, which runs from braking to what was asked: a constraint can slow the base, but
can never steer it or set it moving.
"""

import math
from typing import NamedTuple

import numpy as np

from x2w_controller.motion.tables import Record, Table, table
from x2w_controller.motion.vectors import clamp
from x2w_proto.arrays import Array, Indices
from x2w_proto.compiled import compiled
from x2w_proto.local_messages import VELOCITY
from x2w_proto.rates import CONTROL_PERIOD_S as DT

MAX_ROWS = 48
"""Further rows are left out, which costs smoothness and no safety: the stop is checked against every constraint."""
ESCAPE_SPEED = 0.05  # rad/s, at which the joints leave a margin that they find themselves in
NEGLIGIBLE = 1e-9


class Problem(NamedTuple):
    joints: int
    size: Record
    """`rows` so far; and `push`, the share of its utmost that a row may demand beyond braking."""
    anchor: Array
    scale: Array
    """A drive's acceleration is its anchor + its scale × its x."""
    lead_s: Array
    """For each drive: its velocity times this is about how far it runs before it can stop."""
    run: Array
    play: Array
    """For each drive: how far a damper sees it run if it takes the anchor, and how much its x can change that."""
    slope: Array
    """Where a constraint writes its gradient over the drives, before it calls `add_row` or `add_damper`."""
    goal: Array
    least: Array
    most: Array
    x: Array
    rows: Array
    needs: Array
    labels: Indices


def new_problem(joints: int, drives: int) -> Problem:
    size = table({"rows": int, "push": float}, [{}])[0]
    anchor, scale, lead_s, run, play, slope = np.zeros((6, drives))
    goal, least, most, x = np.zeros((4, joints + 1))
    rows, needs, labels = np.zeros((MAX_ROWS, joints + 1)), np.zeros(MAX_ROWS), np.zeros(MAX_ROWS, int)
    return Problem(joints, size, anchor, scale, lead_s, run, play, slope, goal, least, most, x, rows, needs, labels)


@compiled
def add_row(problem: Problem, bound: float, label: int) -> None:
    """Require slope·acceleration ≥ bound, or as much of that as one tick's jerk can give."""
    count, joints = problem.size.rows, problem.joints
    if count == MAX_ROWS:
        return
    row = problem.rows[count]
    row[joints] = 0.0
    for drive in range(len(problem.slope)):
        bound -= problem.slope[drive] * problem.anchor[drive]
        weight = problem.slope[drive] * problem.scale[drive]
        row[min(drive, joints)] = weight if drive < joints else row[joints] + weight
    worst = best = 0.0
    for variable in range(joints + 1):
        low, high = row[variable] * problem.least[variable], row[variable] * problem.most[variable]
        worst, best = worst + min(low, high), best + max(low, high)
    need = min(bound, problem.size.push * best)
    if worst < need - NEGLIGIBLE * (best - worst) and best - worst > NEGLIGIBLE**2:
        problem.needs[count], problem.labels[count] = need, label
        problem.size.rows += 1


@compiled
def prepare_dampers(problem: Problem, drives: Table, motion: Array) -> None:
    """Once the anchors and bounds are known."""
    for index in range(len(drives)):
        variable, lead_s, lag_s = min(index, problem.joints), problem.lead_s[index], drives[index].ramp * DT
        problem.run[index] = (lead_s + lag_s) * motion[VELOCITY, index] + lead_s * lag_s * problem.anchor[index]
        freedom = max(problem.most[variable], -problem.least[variable]) * abs(problem.scale[index])
        problem.play[index] = lead_s * lag_s * freedom


@compiled
def add_damper(problem: Problem, drives: Table, motion: Array, gap: float, label: int) -> None:
    """A velocity damper on a gap whose gradient is in `slope`.

    It keeps gap + lead × closing rate positive, and lets that sum fall no faster than in one ramp's time, which is
    slowly enough for the jerk limits.
    """
    worst = gap
    for index in range(len(drives)):
        worst += problem.slope[index] * problem.run[index] - abs(problem.slope[index]) * problem.play[index]
    if worst >= 0:
        return
    closing = leverage = 0.0
    for index in range(len(drives)):
        slope, lead_s, lag_s = problem.slope[index], problem.lead_s[index], drives[index].ramp * DT
        closing += slope * (lead_s + lag_s) * motion[VELOCITY, index]
        leverage += (slope * (lead_s + lag_s)) ** 2
        problem.slope[index] = slope * lead_s * lag_s
    if leverage > NEGLIGIBLE**2:
        add_row(problem, -max(gap, -ESCAPE_SPEED * math.sqrt(leverage)) - closing, label)


@compiled
def is_solved_by_clamping(problem: Problem) -> bool:
    """Leave the solution without the rows in `x`. If it meets them too, no solver is needed."""
    for variable in range(len(problem.x)):
        problem.x[variable] = clamp(problem.goal[variable], problem.least[variable], problem.most[variable])
    for row in range(problem.size.rows):
        total = 0.0
        for variable in range(len(problem.x)):
            total += problem.rows[row, variable] * problem.x[variable]
        if total < problem.needs[row]:
            return False
    return True
