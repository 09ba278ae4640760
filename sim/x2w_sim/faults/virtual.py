"""One fault on the virtual clock. The runtime, controller and robot are the real ones, and the link is a model."""

import math

import numpy as np

from x2w_hw.model import RobotModel
from x2w_hw.procedure import Procedure
from x2w_proto.arrays import Image
from x2w_proto.local_messages import VELOCITY
from x2w_proto.modes import Request
from x2w_proto.rates import CHUNK_TIMEOUT_S
from x2w_runtime.executor import Phase
from x2w_runtime.query import Query, Reply
from x2w_runtime.runtime import Runtime
from x2w_runtime.settings import Settings
from x2w_sim.faults.cases import Fault, waving_chunk
from x2w_sim.faults.verdict import BACK_WITHIN_S, FaultRun
from x2w_sim.harness import DelayedLink, Lockstep
from x2w_sim.robot import stage_robot
from x2w_sim.world import World


class EmptyRoom:
    def __init__(self, robot: RobotModel) -> None:
        profile = robot.profile
        self.world = World(profile, stage_robot(profile, ""), profile.per_joint("home"), np.zeros(3))

    def step(self, now: float) -> None:
        self.world.step(now)


class FaultyLink(DelayedLink):
    """Gives the runtime what `PolicyClient` would, and the bad chunks that it would have refused."""

    def __init__(self, robot: RobotModel, round_trip_s: float, fault: Fault, began_at: float) -> None:
        horizon = robot.profile.contract.horizon
        super().__init__(lambda query: waving_chunk(robot.profile, query.sent_at, horizon), round_trip_s)
        self._fault, self._began_at, self._ended_at = fault, began_at, began_at + fault.duration_s
        self._was_reset = False

    def send(self, query: Query) -> None:
        kind, chunk, arrived_at = self._fault.kind, self._planner(query), query.sent_at + self.round_trip_s
        reply = Reply(query, arrived_at, chunk)
        if arrived_at < self._began_at or query.sent_at >= self._ended_at:
            pass
        elif kind in ("delay", "throttling", "frozen camera"):  # the last, so that a reply spans the hold's start
            reply = Reply(query, query.sent_at + self._fault.round_trip_s, chunk)
        elif kind in ("blackout", "frozen server"):
            arrived_at, deadline = self._ended_at + self.round_trip_s, query.sent_at + CHUNK_TIMEOUT_S
            reply = Reply(query, arrived_at, chunk) if arrived_at < deadline else Reply(query, deadline, None, kind)
        elif kind in ("corrupt reply", "non-finite reply"):
            reply = Reply(query, arrived_at, chunk[:-1] if kind == "corrupt reply" else chunk * math.nan)
        elif kind != "killed runtime" and not self._was_reset:
            reply, self._was_reset = Reply(query, arrived_at, None, kind), kind == "reset"
        self._pending = reply


def run_virtual(robot: RobotModel, fault: Fault, seed: int) -> FaultRun:
    random, profile = np.random.default_rng(seed), robot.profile
    began_at = random.uniform(1.0, 1.5)
    ended_at, frames = began_at + fault.duration_s, dict[str, Image]()

    def capture() -> dict[str, Image]:
        is_frozen = fault.kind == "frozen camera" and began_at <= loop.now < ended_at
        names = profile.camera_names[is_frozen:]
        frames.update({name: random.integers(256, size=(4, 4, 3), dtype=np.uint8) for name in names})
        # Some frozen cameras repeat their picture, and some fall silent.
        return dict(frames) if seed % 2 else {name: frames[name] for name in names}

    def new_runtime() -> Runtime:
        return Runtime(robot, profile.contract, Procedure.untimed("wave"), Settings(), seed)

    def run_until(time_s: float) -> None:
        while loop.now < time_s:
            loop.advance()

    link = FaultyLink(robot, random.uniform(0.01, 0.2), fault, began_at)
    loop = Lockstep(robot, EmptyRoom(robot), capture, new_runtime(), link)
    run_until(began_at)
    if fault.kind == "killed runtime":
        loop.coast(fault.duration_s)
        link.poll(math.inf)
        loop.connect(new_runtime())
    run_until(ended_at)
    world = loop.scene.world
    speed = float(np.abs(world.measured.values[VELOCITY]).max())
    run_until(ended_at + BACK_WITHIN_S + 0.2)
    go_at = loop.now if loop.runtime.executor.phase is Phase.WAITING else None
    loop.request = Request.GO if go_at else Request.STATUS
    run_until(loop.now + 0.8)
    return FaultRun(fault, began_at, ended_at, go_at, loop.tracer.trace(), speed, world.judge.violations)
