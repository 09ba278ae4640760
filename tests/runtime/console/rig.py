"""A real console, with a thread in place of the command loop. Deadlines here only end a hang: nothing is timed."""

import math
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from x2w_hw.cameras import CameraFrame
from x2w_hw.operator.device import Motion
from x2w_hw.procedure import Procedure
from x2w_proto.operator_socket import OperatorSocket
from x2w_runtime import Settings
from x2w_runtime.console import Console
from x2w_runtime.runtime import Runtime
from x2w_runtime.view import EpisodeView, SubtaskView, View
from x2w_sim.harness import DelayedLink, Lockstep
from x2w_sim.robot import stage_robot
from x2w_sim.world import World

VIEW = View(
    task="fold",
    holder="policy",
    device="",
    cause="the operator said go",
    advice="",
    has_policy=True,
    subtask=SubtaskView("fold", "fold the cloth", "Lay one cloth flat on the table.", 1, 2, 4.2, 12.0),
    round_trip_ms=41.0,
    rates_hz={"policy": 10.0, "command": 30.0, "control": 1000.0},
    overruns=0,
    limit="",
    problems=(),
    episodes=(EpisodeView(1, 9.5, True, 2, "saved"), EpisodeView(2, 4.2, None, 0, "running")),
)
TAKEN_OVER = replace(VIEW, holder="operator", device="console", cause="the console took over")
COLOURS = {"head": (200, 30, 30), "left_wrist": (30, 200, 30), "right_wrist": (30, 30, 200)}
IMAGES = {name: np.full((48, 64, 3), colour, np.uint8) for name, colour in COLOURS.items()}
TRY_S, PATIENCE_S = 2.0, 60.0


def soon(condition, seconds=TRY_S):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return result


def insist(action, condition):
    """A loaded machine makes a press late, or a viewer silent, and then the console rightly does nothing."""
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        action()
        if result := soon(condition):
            return result
    raise AssertionError("it never happened")


def until(condition):
    return insist(lambda: None, condition)


class Served:
    """Shows `view`, and keeps every reading."""

    def __init__(self, profile, certs=None):
        self._folder = tempfile.TemporaryDirectory()
        self.controller = OperatorSocket(Path(self._folder.name))
        self.console = Console("127.0.0.1:0", certs, profile, Path(self._folder.name))
        self.url, self.view, self.images, self.readings = self.console.url, VIEW, IMAGES, []
        self._closing, self.ticking = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def reset(self):
        until(lambda: self.readings and self.is_lost)
        with self.ticking:
            self.view, self.images, self.readings = VIEW, IMAGES, self.readings[-1:]
        while self.controller.receive():
            pass
        return self

    @property
    def presses(self):
        return [button for reading in self.readings for button in reading.presses]

    @property
    def motion(self):
        return self.readings[-1].motion

    @property
    def is_lost(self):
        return self.readings[-1].heard_at == -math.inf

    def never_moved(self, since=0):
        return all(reading.motion == Motion() for reading in self.readings[since:])

    def run_for(self, ticks):
        count = len(self.readings)
        until(lambda: len(self.readings) >= count + ticks)

    def close(self):
        self._closing.set()
        self._thread.join()
        self.console.close()
        self.controller.close()
        self._folder.cleanup()

    def _run(self):
        while not self._closing.wait(1 / 30):
            with self.ticking:
                self._tick()

    def _tick(self):
        now = time.monotonic()
        self.readings.append(self.console.read(now))
        if self.view:
            self.console.show(self.view, {name: CameraFrame(image, now) for name, image in self.images.items()})


class Driven(Served):
    """The same before the real runtime and controller in lockstep, with a policy that stands still."""

    name, is_essential = Console.name, Console.is_essential
    SLOWED = 8
    """The runtime's clock runs this much slower than the viewer's, so that a loaded machine seldom makes it hold."""

    def __init__(self, robot):
        self._robot, self.loop = robot, None
        super().__init__(robot.profile)

    def begin(self):
        profile = self.reset()._robot.profile
        world = World(profile, stage_robot(profile, ""), profile.per_joint("home"), np.zeros(3))
        self.runtime = Runtime(self._robot, profile.contract, Procedure.untimed("wait"), Settings(), 0, [self])
        scene, link = SimpleNamespace(world=world, step=world.step), DelayedLink(self._stand_still, 0.05)
        self.loop = Lockstep(self._robot, scene, self._capture, self.runtime, link)
        until(lambda: self.holder == "policy")
        return self

    @property
    def holder(self):
        return self.runtime.authority.holder

    @property
    def hands(self):
        """Where the simulated hands are: x y z qx qy qz qw of each."""
        with self.ticking:
            return self._robot.hand_poses(self.loop.scene.world.measured.values[0, :22].copy())

    def read(self, now):
        real_now = time.monotonic()
        self.readings.append(reading := self.console.read(real_now))
        return replace(reading, heard_at=now - (real_now - reading.heard_at) / self.SLOWED)

    def follow(self, action, has_control):
        self.console.follow(action, has_control)

    def _capture(self):
        """The runtime takes pixels that never change for a frozen camera."""
        return {name: image + self.loop.tick % 2 for name, image in IMAGES.items()}

    def _stand_still(self, query):
        return np.tile(self._robot.profile.layout.standing_still(self.runtime.status.commanded), (50, 1))

    def _tick(self):
        if not self.loop:
            return super()._tick()
        self.loop.advance()
        authority = self.runtime.authority
        view = replace(VIEW, holder=authority.holder, device=authority.device, cause=authority.cause)
        return self.console.show(view, self.loop.frames)
