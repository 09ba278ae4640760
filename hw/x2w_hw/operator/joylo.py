"""Leader arms with a gamepad in their grips, as one device: the arms from the one, and all else from the other."""

from dataclasses import replace

from x2w_hw.operator.device import SILENT_AFTER_S, Device, Motion, Reading
from x2w_proto.arrays import Array


class JoyLo:
    is_essential = True

    def __init__(self, leader: Device, gamepad: Device) -> None:
        self._leader, self._gamepad, self._touched = leader, gamepad, False
        self.name = leader.name

    def read(self, now: float) -> Reading:
        arms, pad = self._leader.read(now), self._gamepad.read(now)
        heard_at = min(arms.heard_at, pad.heard_at)
        # A thumb on a stick can lift the palm off the electrode, and a lost pad cannot say where its sticks are.
        lingers = pad.motion != Motion() or now - heard_at > SILENT_AFTER_S
        self._touched = arms.touched or (self._touched and lingers)
        problem = arms.problem or pad.problem
        return Reading(heard_at, replace(pad.motion, joints=arms.motion.joints), pad.presses, self._touched, problem)

    def follow(self, action: Array, has_control: bool) -> None:
        self._leader.follow(action, has_control)

    def close(self) -> None:
        self._leader.close()
        self._gamepad.close()
