"""Leader arms as an operator's device. The command loop reads the touch board itself, so nothing delays a touch."""

import math
import time
from contextlib import ExitStack, closing
from functools import partial

import numpy as np

from x2w_hw.operator.device import SILENT_AFTER_S, Motion, Reading
from x2w_hw.operator.leader.calibration import require_calibration
from x2w_hw.operator.leader.channel import Order, Setup
from x2w_hw.operator.leader.fit import leader_settings
from x2w_hw.operator.leader.model import LeaderModel
from x2w_hw.operator.leader.servo_link import ServoLink
from x2w_hw.operator.leader.touch import TouchSense
from x2w_hw.operator.leader.touch_port import BOOT_S, POLL_S, TouchPort
from x2w_hw.operator.replug import Replug
from x2w_hw.profile import Profile
from x2w_proto.arrays import Array
from x2w_proto.errors import InputError


class Leader:
    name = "leader"
    is_essential = True

    def __init__(self, profile: Profile) -> None:
        settings, folder = leader_settings(profile), profile.path.parent
        LeaderModel(settings, folder)  # a bad URDF is refused here, and not in the other process
        thresholds, mountings = require_calibration(settings, profile.path)
        self.joints = [joint.name for joint in settings.joints]
        self._columns = [profile.layout.joints.index(name) for name in self.joints]
        middles = [sum(profile.joints[column].range) / 2 for column in self._columns]
        self._sense, self._touched = TouchSense(thresholds), False
        with ExitStack() as stack:
            self._board = stack.enter_context(closing(Replug(partial(TouchPort, folder / settings.touch_port))))
            setup = Setup(settings=settings, folder=folder, mountings=mountings, middles=middles)
            self.servos = stack.enter_context(closing(ServoLink(setup)))
            self._await_life()
            self._stack = stack.pop_all()

    def read(self, now: float) -> Reading:
        self._listen(now)
        report = self.servos.report
        heard_at = min(self._sense.heard_at(), -math.inf if report.problem else report.measured_at)
        if now - heard_at > SILENT_AFTER_S:
            self._touched = self._touched or self._sense.touched
            problem = self._sense.problem(now) or report.problem or "the servos do not answer."
            return Reading(heard_at, touched=self._touched, problem=problem)
        self._touched = self._sense.touched
        # An arm that nobody holds may sag, and the robot must not follow that.
        joints = dict(zip(self.joints, report.angles, strict=True)) if self._touched else {}
        return Reading(heard_at, Motion(joints=joints), touched=self._touched)

    def follow(self, action: Array, has_control: bool) -> None:
        """It yields to a hand whoever has control, and tracks whenever there is none."""
        target = action[self._columns]
        yields = self._sense.touched or not np.isfinite(target).all()
        self.servos.send(Order(sent_at=time.monotonic(), target=None if yields else target.tolist()))

    def close(self) -> None:
        self._stack.close()

    def _listen(self, now: float) -> None:
        if (port := self._board.handle) is not None:
            try:
                for line in port.lines():
                    self._sense.hear(line, now)
                return
            except OSError:
                self._board.drop("the touch board was unplugged.")
        self._sense.restart(self._board.problem)

    def _await_life(self) -> None:
        """The link reports a process that hangs, so the wait has an end."""
        give_up_at = math.inf
        while problem := self.read(time.monotonic()).problem:
            if (report := self.servos.report).problem or report.angles:
                give_up_at = min(give_up_at, time.monotonic() + BOOT_S)
            if time.monotonic() > give_up_at:
                raise InputError(f"the leader is not ready: {problem}")
            time.sleep(POLL_S)
