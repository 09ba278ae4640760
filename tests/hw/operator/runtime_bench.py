"""A real device under the real Runtime, whose clock is virtual."""

import time
from dataclasses import replace

import numpy as np

from hw.operator.wire import until
from runtime.bench import Bench
from x2w_runtime.authority import Holder


class Attended:
    """It stands between the two, and carries a reading's age from one clock to the other."""

    def __init__(self, robot, device):
        self._device, self.name, self.is_essential = device, device.name, device.is_essential
        self._is_patient = True
        self.bench = Bench(robot, devices=[self])
        home = np.append(robot.profile.per_joint("home"), np.zeros(3))
        self.bench.status.commanded[:] = self.bench.status.measured[0] = home
        self.bench.answer = lambda _: np.tile(home + np.eye(25)[-1], (50, 1))  # a wheel turns
        self.authority = self.bench.run(0.5).runtime.authority
        assert self.authority.holder is Holder.POLICY and not self.bench.stands_still(0.1)

    def read(self, now):
        def heard():
            reading = self._device.read(at := time.monotonic())
            # Until the fault, a stall of the test's busy core is waited out.
            return not (self._is_patient and reading.problem) and replace(reading, heard_at=reading.heard_at - at + now)

        return until(heard)

    def follow(self, action, has_control):
        self._device.follow(action, has_control)

    def tick_until(self, condition):
        until(lambda: self.bench.run(1 / 30) and condition())

    def await_takeover(self):
        self.tick_until(lambda: self.authority.holder is Holder.OPERATOR)
        self._queries = len(self.bench.queries)

    def await_hold(self):
        self._is_patient = False
        self.tick_until(lambda: self.authority.holder is not Holder.OPERATOR)
        assert self.authority.holder is Holder.HOLD and f"the {self.name} went silent" in self.authority.cause

    def require_still_held(self):
        assert self.bench.run(4).stands_still(3.9) and self.authority.holder is Holder.HOLD
        assert len(self.bench.queries) == self._queries and "release" not in self.bench.kinds
