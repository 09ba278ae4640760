"""How the robot would come to rest from a motion, in closed form.

Each drive's acceleration ramps to a plateau, holds it, and ramps to zero in half the time. A group shares those
times, so its drives slow down in proportion and the robot stops along its path. The sums are those of the discrete
ticks, so a plan keeps the acceleration and jerk limits exactly, and ends at exactly no velocity.
"""

import math

from x2w_controller.motion.drives import ACCELERATION
from x2w_controller.motion.tables import Record, Table
from x2w_proto.arrays import Array
from x2w_proto.compiled import compiled
from x2w_proto.local_messages import POSITION, VELOCITY
from x2w_proto.rates import CONTROL_PERIOD_S as DT

PLATEAU, HOLD = 3, 4
PLAN_ROWS = 5
"""A plan is the motion that it starts from, each drive's plateau (rad/s²), and the ticks that it holds that for."""


@compiled
def _speed_to_lose(drive: Record, velocity: float, acceleration: float) -> float:
    return velocity + acceleration * DT * (drive.ramp - 1) / 2


@compiled
def braking_times(drives: Table, motion: Array, times_s: Array) -> None:
    """For each drive, its group's velocity over its plateau.

    Only a drive at full speed brakes at its full acceleration. A slower one brakes more gently, by the square root of
    its speed, so that a slow motion doesn't need the torque and the footing of a hard stop.
    """
    for index in range(len(drives)):
        times_s[index] = 0.0
    for index in range(len(drives)):
        drive = drives[index]
        speed = abs(_speed_to_lose(drive, motion[VELOCITY, index], motion[ACCELERATION, index]))
        alone_s = math.sqrt(speed * max(speed, drive.max_velocity)) / drive.max_acceleration
        times_s[drive.group] = max(times_s[drive.group], alone_s, 0.75 * drive.ramp * DT)
    # Backwards, since a group's number is never above the index of its first drive.
    for index in range(len(drives) - 1, -1, -1):
        times_s[index] = times_s[drives[index].group]


@compiled
def plan_stop(drives: Table, plan: Array) -> None:
    """Complete a plan whose first three rows are filled."""
    braking_times(drives, plan, plan[HOLD])
    for index in range(len(drives)):
        drive = drives[index]
        ramps = 0.75 * drive.ramp
        hold = plan[HOLD, index] = max(math.ceil(plan[HOLD, index] / DT - ramps - 1e-9), 0)
        speed = _speed_to_lose(drive, plan[VELOCITY, index], plan[ACCELERATION, index])
        plan[PLATEAU, index] = -speed / ((ramps + hold) * DT)


@compiled
def ticks_to_rest(drive: Record, hold: float) -> float:
    return 1.5 * drive.ramp + hold


@compiled
def _ramp_sums(ticks: float) -> tuple[float, float, float]:
    """0, 1, 2 … after this many ticks, with its running sum and the running sum of that."""
    ticks = max(ticks, 0.0)
    return ticks, ticks * (ticks + 1) * 0.5, ticks * (ticks + 1) * (ticks + 2) * (1 / 6)


@compiled
def motion_at(drives: Table, plan: Array, tick: float, motion: Array) -> None:
    """The motion that many ticks into the plan."""
    for index in range(len(drives)):
        drive = drives[index]
        velocity, acceleration, plateau = plan[VELOCITY, index], plan[ACCELERATION, index], plan[PLATEAU, index]
        end = ticks_to_rest(drive, plan[HOLD, index])
        k = min(tick, end)
        per_tick = 1 / drive.ramp
        step_in, step_out = (plateau - acceleration) * per_tick, -2 * plateau * per_tick
        begun, held, ending = _ramp_sums(k), _ramp_sums(k - drive.ramp), _ramp_sums(k - drive.ramp - plan[HOLD, index])
        travel = acceleration * begun[1] + step_in * (begun[2] - held[2]) + step_out * ending[2]
        motion[POSITION, index] = plan[POSITION, index] + DT * (velocity * k + DT * travel)
        gain = acceleration * k + step_in * (begun[1] - held[1]) + step_out * ending[1]
        change = step_in * (begun[0] - held[0]) + step_out * ending[0]
        motion[VELOCITY, index] = velocity + DT * gain if k < end else 0.0
        motion[ACCELERATION, index] = acceleration + change if k < end else 0.0
