"""One 30 Hz tick, as a function of the time and its inputs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np

from x2w_hw.cameras import CameraFrame
from x2w_hw.model import RobotModel
from x2w_proto.contract import Contract
from x2w_proto.local_messages import ControllerStatus, Targets
from x2w_proto.modes import Cause, Mode
from x2w_proto.policy import require_prompt
from x2w_proto.rates import COMMAND_HZ, POLICY_HZ, PREVIEW_ROWS, tick_at, time_of
from x2w_runtime.delay import DelayEstimate, DelayRule
from x2w_runtime.observation import MeasurementHistory
from x2w_runtime.query import Query, Reply
from x2w_runtime.timeline import Timeline

TICKS_PER_REQUEST = COMMAND_HZ // POLICY_HZ
CHUNK_TIMEOUT_S = 1.0
CAMERA_TIMEOUT_S = 0.3
STATUS_TIMEOUT_S = 0.3
RESUME_WITHIN_S = 3.0


@dataclass(frozen=True)
class Settings:
    decay_per_s: float = 0.0
    delay_rule: DelayRule = "quantile"


class Phase(Enum):
    WAITING = "waiting"
    """For the operator's go."""
    STARTING = "starting"
    RUNNING = "running"
    HOLDING = "holding"
    """Resumes by itself if the cause clears soon."""


@dataclass(frozen=True)
class Event:
    t: float
    """Seconds since the first go."""
    kind: str
    cause: str


class Runtime:
    """Pass in every status and reply as it arrives, and call `step` once a tick."""

    def __init__(
        self, robot: RobotModel, contract: Contract, task: str | None, prompt: str, settings: Settings, seed: int
    ) -> None:
        require_prompt(prompt)
        self._robot, self._contract, self._prompt, self._settings = robot, contract, prompt, settings
        self._noise = np.random.default_rng(seed)
        self._history = MeasurementHistory()
        self._delay = DelayEstimate(settings.delay_rule)
        self._status = ControllerStatus(robot.profile.drive_count)
        self._generation = 0
        self._in_flight = False
        self._began_at: float | None = None
        self._chunk_at = self._held_at = self._next_request_tick = -math.inf
        self.timeline: Timeline | None = None
        """None while waiting. The targets then stand at the controller's own pose, which a go requires."""
        self.targets = Targets(robot.profile.drive_count)
        self.targets.period_s, self.targets.task = 1 / COMMAND_HZ, robot.profile.task_number(task)
        self.phase = Phase.WAITING
        self.cause = ""
        """Why the robot is not running, or why the last request failed."""
        self.events: list[Event] = []
        self.motion_start_tick = 0
        self.delay_rows = 0
        self.dropped_chunks = 0

    @property
    def limit(self) -> str:
        """The controller's limit that is bending commands, if any."""
        return "" if self._status.cause else self._status.note

    @property
    def waits_for_no_reason(self) -> bool:
        """Whether only a go is missing, and neither the operator nor a fault of the policy or robot is behind that."""
        return self.phase is Phase.WAITING and self._status.cause in (Cause.ARMED, Cause.NO_COMMAND)

    def seconds(self, now: float) -> float:
        """Since the first go."""
        return 0.0 if self._began_at is None else now - self._began_at

    def on_status(self, status: ControllerStatus) -> None:
        if status.mode == Mode.DISARMED:
            return
        is_news = (status.mode, status.cause) != (self._status.mode, self._status.cause)
        self._status.buffer[:] = status.buffer
        self._history.add(status.stamp, status.measured)
        if status.mode == Mode.RUNNING or not is_news:
            return
        if status.cause != Cause.RUNTIME_HOLDS or self.phase is not Phase.WAITING:
            self._wait(status.stamp, f"{Mode(int(status.mode)).name.lower()}: {status.note}".removesuffix(": "))
        if status.mode == Mode.STOPPED:
            self.events.append(Event(self.seconds(status.stamp), "estop", status.note))
        self.targets.hold = False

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
        if self.events:
            self.events.append(Event(self.seconds(reply.arrived_at), "resume", ""))
        self.phase = Phase.RUNNING

    def step(self, tick: int, frames: Mapping[str, CameraFrame]) -> Query | None:
        """Leave this tick's command in `targets`. Return a query if one is due."""
        now, layout = time_of(tick), self._robot.profile.layout
        if self.targets.stamp == -math.inf:
            self.targets.task_began_at = now
        self.targets.stamp = now
        if self.phase is Phase.WAITING and self._status.mode == Mode.RUNNING and not self.targets.hold:
            self.timeline = Timeline(layout, tick, self._status.commanded, self._settings.decay_per_s)
            self.phase, self.cause, self._held_at = Phase.STARTING, "", now
            self._began_at = now if self._began_at is None else self._began_at
        fault = self._sensor_fault(now, frames)
        if self.timeline:
            self._supervise(self.timeline, tick, fault)
        if not self.timeline:
            self.targets.rows[:] = layout.standing_still(self._status.commanded)
            return None
        self.targets.rows[:] = self.timeline.rows(tick - 1, tick + PREVIEW_ROWS + 1)
        if fault or self._in_flight or tick < self._next_request_tick:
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

    def _supervise(self, timeline: Timeline, tick: int, fault: str) -> None:
        now = time_of(tick)
        if self.phase is Phase.RUNNING:
            if now - self._chunk_at > CHUNK_TIMEOUT_S:
                fault = fault or self.cause or f"no chunk came for {CHUNK_TIMEOUT_S:g} s"
            elif timeline.plan_end <= tick + PREVIEW_ROWS:
                fault = fault or "the plan ran out"
            if fault:
                self._leave_for(Phase.HOLDING, now, fault)
                self._held_at = now
                timeline.drop_plan(tick + PREVIEW_ROWS)
        elif now - self._held_at > RESUME_WITHIN_S:
            self._wait(now, fault or self.cause or "the policy does not answer")
            self.targets.hold = True
        elif fault:
            self.cause = fault
            self._generation += 1

    def _wait(self, now: float, cause: str) -> None:
        self._leave_for(Phase.WAITING, now, cause)
        self.timeline = None

    def _leave_for(self, phase: Phase, now: float, cause: str) -> None:
        if self.phase in (Phase.STARTING, Phase.RUNNING) and self._status.mode != Mode.STOPPED:
            self.events.append(Event(self.seconds(now), "hold", cause))
        self.phase, self.cause = phase, cause
        self._generation += 1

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
