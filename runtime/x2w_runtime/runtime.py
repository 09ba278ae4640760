"""One 30 Hz tick on a robot with our controller, as a function of the time and its inputs."""

import math
from collections.abc import Mapping

import numpy as np

from x2w_hw.cameras import CameraFrame
from x2w_hw.model import RobotModel
from x2w_hw.poses import start_pose
from x2w_proto.arrays import Array
from x2w_proto.contract import Contract
from x2w_proto.local_messages import ControllerStatus, Targets
from x2w_proto.modes import Cause, Mode
from x2w_runtime.camera_watch import CameraWatch
from x2w_runtime.executor import Executor, Phase
from x2w_runtime.observation import MeasurementHistory
from x2w_runtime.query import Query
from x2w_runtime.settings import Settings

STATUS_TIMEOUT_S = 0.3
NEAR_START = 0.2  # rad or m


class Runtime:
    """Pass in every status as it arrives, give replies to `executor`, and call `step` once a tick."""

    def __init__(
        self, robot: RobotModel, contract: Contract, task: str | None, prompt: str, settings: Settings, seed: int
    ) -> None:
        profile = robot.profile
        self._robot, self._history, self._cameras = robot, MeasurementHistory(), CameraWatch()
        self._latencies_s = {camera.name: camera.latency_s for camera in profile.cameras}
        self.executor = Executor(contract, prompt, settings, seed, profile.resume_within_s)
        self.executed = MeasurementHistory()
        """The controller's commands, after its limits."""
        self.status = ControllerStatus(profile.drive_count)
        self.targets = Targets(profile.drive_count)
        self.targets.period_s, self.targets.task = 1 / self.executor.rate_hz, profile.task_number(task)
        self._start = start_pose(profile, profile.task_number(task))

    @property
    def limit(self) -> str:
        """The controller's limit that is bending commands, if any."""
        return "" if self.status.cause else self.status.note

    @property
    def away_from_start(self) -> str:
        """Names the joint that is farthest from the task's start pose, if it is far."""
        offsets = np.nan_to_num(np.abs(self._start - self.status.commanded[: len(self._start)]))
        if self.status.mode == Mode.DISARMED or offsets.max() < NEAR_START:
            return ""
        return f"{self._robot.profile.layout.joints[offsets.argmax()]} is {offsets.max():.1f} from the start pose"

    @property
    def waits_for_no_reason(self) -> bool:
        """Whether only a go is missing, and neither the operator nor a fault of the policy or robot is behind that."""
        return self.executor.phase is Phase.WAITING and self.status.cause in (Cause.ARMED, Cause.NO_COMMAND)

    def on_status(self, status: ControllerStatus) -> None:
        if status.mode == Mode.DISARMED:
            return
        is_news = (status.mode, status.cause) != (self.status.mode, self.status.cause)
        self.status.buffer[:] = status.buffer
        self._history.add(status.stamp, status.measured)
        self.executed.add(max(status.sent_at, status.stamp), status.commanded)
        if status.mode == Mode.RUNNING or not is_news:
            return
        if not (self.targets.hold and status.cause == Cause.RUNTIME_HOLDS):
            cause = f"{Mode(int(status.mode)).name.lower()}: {status.note}".removesuffix(": ")
            now = max(status.stamp, self.targets.stamp)
            self.executor.wait(now, cause, "estop" if status.mode == Mode.STOPPED else "hold")
        self.targets.hold = False

    def step(self, now: float, frames: Mapping[str, CameraFrame]) -> Query | None:
        """Leave this tick's command in `targets`. Return a query if one is due."""
        executor, targets = self.executor, self.targets
        if targets.stamp == -math.inf:
            targets.task_began_at = now
        if executor.phase is Phase.WAITING and self.status.mode == Mode.RUNNING and not targets.hold:
            executor.start(now, self.status.commanded)
        fault = self._cameras.fault(now, (camera.name for camera in executor.contract.cameras), frames)
        if now - self.status.stamp > STATUS_TIMEOUT_S:
            fault = "the controller or its drives went silent"
        exposed = {name: CameraFrame(f.image, f.captured_at - self._latencies_s[name]) for name, f in frames.items()}
        query = executor.step(now, exposed, self.state_at, fault)
        targets.stamp, targets.row_at = now, executor.tick / executor.rate_hz
        if executor.phase is Phase.WAITING:
            # A go requires targets that stand at the controller's own pose.
            targets.rows[:] = self._robot.profile.layout.standing_still(self.status.commanded)
            targets.hold = self.status.mode == Mode.RUNNING
        else:
            targets.rows[:] = executor.rows()
        return query

    def state_at(self, time_s: float) -> Array:
        return self._robot.state(self._history.at(time_s))
