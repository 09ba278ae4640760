"""One 30 Hz tick, as a function of the time and its inputs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np

from x2w_hw.cameras import CameraFrame
from x2w_hw.model import RobotModel
from x2w_proto.contract import Contract
from x2w_proto.local_messages import ControllerStatus, Mode, Targets
from x2w_proto.policy import require_prompt
from x2w_proto.rates import COMMAND_HZ, COMMAND_TIMEOUT_S, POLICY_HZ, PREVIEW_ROWS, tick_at, time_of
from x2w_runtime.delay import DelayEstimate, DelayRule
from x2w_runtime.observation import MeasurementHistory
from x2w_runtime.query import Query, Reply
from x2w_runtime.timeline import Timeline

TICKS_PER_REQUEST = COMMAND_HZ // POLICY_HZ
CHUNK_TIMEOUT_S = 1.0
CAMERA_TIMEOUT_S = 0.3
STATUS_TIMEOUT_S = 0.3
RESUME_WITHIN_S = 3.0
AT_REST = 1e-6  # rad, or rad/s for a wheel, from one status to the next


@dataclass(frozen=True)
class Settings:
    decay_per_s: float = 10.0
    delay_rule: DelayRule = "quantile"


class Phase(Enum):
    STARTING = "starting"
    RUNNING = "running"
    HOLDING = "holding"
    """Resumes by itself if the cause clears soon."""
    HALTED = "halted"
    """A hold that does not end by itself."""


@dataclass(frozen=True)
class Event:
    t: float
    """Seconds since the episode began."""
    kind: str
    cause: str


class Runtime:
    """Pass in every status and reply as it arrives, and call `step` once a tick."""

    def __init__(self, robot: RobotModel, contract: Contract, prompt: str, settings: Settings, seed: int) -> None:
        require_prompt(prompt)
        self._robot, self._contract, self._prompt, self._settings = robot, contract, prompt, settings
        self._noise = np.random.default_rng(seed)
        self._history = MeasurementHistory()
        self._delay = DelayEstimate(settings.delay_rule)
        self._status = ControllerStatus(robot.profile.drive_count)
        self._generation = 0
        self._in_flight = False
        self._controller_at_rest = False
        self._began_at = self._chunk_at = self._held_at = self._next_request_tick = -math.inf
        self.timeline: Timeline | None = None
        """None while the runtime sends no commands, and waits to take over from a controller at rest."""
        self.targets = Targets(robot.profile.drive_count)
        self.targets.period_s = 1 / COMMAND_HZ
        self.phase = Phase.STARTING
        self.cause = ""
        """Why the robot is not running, or why the last request failed."""
        self.events: list[Event] = []
        self.motion_start_tick = 0
        self.delay_rows = 0
        self.dropped_chunks = 0

    def on_status(self, status: ControllerStatus) -> None:
        if status.mode != Mode.DISARMED:
            self._controller_at_rest = bool(np.abs(status.commanded - self._status.commanded).max() < AT_REST)
            self._status.buffer[:] = status.buffer
            self._history.add(status.stamp, status.measured)

    def on_reply(self, reply: Reply) -> None:
        self._in_flight = False
        query, chunk = reply.query, reply.chunk
        shape = (self._contract.horizon, len(self._contract.action_names))
        if self.timeline is None or query.generation != self._generation:
            return
        if chunk is None or chunk.shape != shape or not np.isfinite(chunk).all():
            self.dropped_chunks += 1
            self.cause = reply.problem or "the policy sent a misshapen or non-finite chunk"
            return
        if reply.round_trip_s > CHUNK_TIMEOUT_S:
            self.cause = f"the policy took {reply.round_trip_s:.1f} s to answer"
            return
        self._delay.add(reply.round_trip_s)
        self._chunk_at, self.cause = reply.arrived_at, ""
        if self.phase is Phase.RUNNING:
            self.timeline.add(query.tick, chunk)
            return
        # The robot stood still meanwhile, so no row of this chunk is out of date.
        self.motion_start_tick = self.timeline.open_tick
        self.timeline.add(self.motion_start_tick, chunk)
        if self.phase is Phase.HOLDING:
            self.events.append(Event(reply.arrived_at - self._began_at, "resume", ""))
        self.phase = Phase.RUNNING

    def step(self, tick: int, frames: Mapping[str, CameraFrame]) -> Query | None:
        """Leave this tick's command in `targets`, if `timeline` exists. Return a query if one is due."""
        now = time_of(tick)
        if self._began_at == -math.inf:
            self._began_at = self._held_at = now
        if self.timeline and now - self.targets.stamp > COMMAND_TIMEOUT_S:
            # The controller has braked meanwhile, so even the last targets would now pull the robot somewhere.
            self.timeline = None
            self._hold(tick, Phase.HOLDING, "commands to the controller were interrupted", since=self.targets.stamp)
        if not self.timeline and self._controller_at_rest and now - self._status.stamp < COMMAND_TIMEOUT_S:
            layout = self._robot.profile.layout
            self.timeline = Timeline(layout, tick, self._status.commanded, self._settings.decay_per_s)
        fault = self._sensor_fault(now, frames)
        self._supervise(tick, fault)
        if not self.timeline:
            return None
        self.targets.stamp = now
        self.targets.rows[:] = self.timeline.rows(tick - 1, tick + PREVIEW_ROWS + 1)
        if fault or self._in_flight or self.phase is Phase.HALTED or tick < self._next_request_tick:
            return None
        self._in_flight, self._next_request_tick = True, tick + TICKS_PER_REQUEST
        return self._query(self.timeline, tick, frames)

    def _sensor_fault(self, now: float, frames: Mapping[str, CameraFrame]) -> str:
        if now - self._status.stamp > STATUS_TIMEOUT_S:
            return "the controller or its drives went silent"
        for camera in self._contract.cameras:
            if camera.name not in frames or now - frames[camera.name].captured_at > CAMERA_TIMEOUT_S:
                return f'the camera "{camera.name}" gives no fresh frame'
        return ""

    def _supervise(self, tick: int, fault: str) -> None:
        now = time_of(tick)
        if self._status.mode == Mode.STOPPED:
            self._hold(tick, Phase.HALTED, "the controller has stopped", since=now)
        elif self.timeline and self.phase is Phase.RUNNING:
            if now - self._chunk_at > CHUNK_TIMEOUT_S:
                fault = fault or self.cause or f"no chunk came for {CHUNK_TIMEOUT_S:g} s"
            elif self.timeline.plan_end <= tick + PREVIEW_ROWS:
                fault = fault or "the plan ran out"
            if fault:
                self._hold(tick, Phase.HOLDING, fault, since=now)
        elif now - self._held_at > RESUME_WITHIN_S:
            self._hold(tick, Phase.HALTED, fault or self.cause or "the policy does not answer", since=now)
        elif fault and self.phase is not Phase.HALTED:
            self.cause = fault
            self._generation += 1

    def _hold(self, tick: int, phase: Phase, cause: str, *, since: float) -> None:
        if self.phase is Phase.HALTED:
            return
        if self.phase is not Phase.HOLDING:
            self.events.append(Event(time_of(tick) - self._began_at, "hold", cause))
            self._held_at = since
        self.phase, self.cause = phase, cause
        self._generation += 1
        if self.timeline:
            self.timeline.drop_plan(tick + PREVIEW_ROWS)

    def _query(self, timeline: Timeline, tick: int, frames: Mapping[str, CameraFrame]) -> Query:
        names = [camera.name for camera in self._contract.cameras]
        captured_at = min((frames[name].captured_at for name in names), default=self._status.stamp)
        observed_tick = min(tick_at(captured_at), tick)
        running = self.phase is Phase.RUNNING
        expected_rows = tick - observed_tick + self._delay.ticks() + PREVIEW_ROWS if running else 0
        self.delay_rows = min(expected_rows, self._contract.max_delay)
        return Query(
            generation=self._generation,
            sent_at=time_of(tick),
            tick=observed_tick,
            ticks_moved=observed_tick - self.motion_start_tick if running else 0,
            images={name: frames[name].image for name in names},
            state=self._robot.state(self._history.at(captured_at)),
            prompt=self._prompt,
            prefix=timeline.rows(observed_tick, observed_tick + self.delay_rows).reshape(
                -1, self.targets.rows.shape[1]
            ),
            noise_seed=int(self._noise.integers(1 << 63)),
        )
