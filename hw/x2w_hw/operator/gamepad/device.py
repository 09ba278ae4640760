"""A gamepad as an operator's device. It speaks only on a change, so it is alive for as long as it can be read."""

import math
from contextlib import ExitStack, closing

from x2w_hw.operator.device import Reading
from x2w_hw.operator.gamepad.events import EventDevice, Finder, control_codes
from x2w_hw.operator.gamepad.mapping import PadMapping, Positions
from x2w_hw.operator.replug import Replug
from x2w_hw.profile import Profile
from x2w_proto.arrays import Array


class Gamepad:
    name = "gamepad"
    is_essential = True

    def __init__(self, profile: Profile, jogs_hands: bool = True) -> None:
        settings = profile.operator.gamepad
        self._codes, self._triggers = control_codes(settings), settings.triggers
        self._mapping = PadMapping(settings, profile.layout.hands, jogs_hands)
        self._devices: list[EventDevice | None] = []
        with ExitStack() as stack:
            self._plugs = [stack.enter_context(closing(Replug(Finder(each)))) for each in settings.devices or [""]]
            self._stack = stack.pop_all()

    def read(self, now: float) -> Reading:
        if (devices := [plug.handle for plug in self._plugs]) != self._devices:
            self._devices = devices
            self._mapping.connect(self._positions(), now)
        problems = []
        for plug, device in zip(self._plugs, devices, strict=True):
            if device is None:
                problems.append(plug.problem)
                continue
            try:
                for were_lost in device.reports():
                    self._mapping.update(self._positions(), now, in_doubt=were_lost)
            except OSError:
                plug.drop(f'the gamepad "{device.name}" was disconnected.')
                problems.append(plug.problem)
        reading = self._mapping.reading(now)
        # One Joy-Con can still stop the robot when the other is gone.
        return Reading(-math.inf, presses=reading.presses, problem=problems[0]) if problems else reading

    def follow(self, action: Array, has_control: bool) -> None:
        """Nothing here moves."""

    def close(self) -> None:
        self._stack.close()

    def _positions(self) -> Positions:
        devices = list(filter(None, self._devices))
        return {
            name: max((each.position(*code, name in self._triggers) for each in devices), key=abs, default=0.0)
            for name, code in self._codes.items()
        }
