"""The controller's modes, and what moves it from one to another. It knows nothing of motion.

DISARMED ─► HOLDING ─ go ─► RUNNING        hold, or no command ─► HOLDING
                    ├ park ─► PARKING ─► PARKED ─ go ─► RUNNING
                    └ home ─► HOMING ─► HOLDING
stop, or a fault ─► STOPPED ─ clear ─► HOLDING
"""

from dataclasses import dataclass

from x2w_proto.modes import Cause, Mode, Request


@dataclass
class States:
    mode: Mode = Mode.DISARMED
    cause: Cause = Cause.NO_STATE_YET
    drive: int = 0
    """The one that the cause speaks of, if any."""
    armed: bool = False
    """Whether commands go out. A stop can be latched before that."""
    exiting: bool = False
    lost_the_pose: bool = False
    """Whether the commanded pose must be taken from the drives again, once that is possible."""
    gave_way: bool = False
    """To a tracking error. That happens once in a stop: a load that is too heavy would otherwise sink step by step."""
    runs_for_operator: bool = False

    def arm(self) -> None:
        self.armed = True
        if self.mode is Mode.DISARMED:
            self.mode, self.cause = Mode.HOLDING, Cause.ARMED

    def hold(self, cause: Cause) -> None:
        if self.mode in (Mode.RUNNING, Mode.PARKING, Mode.HOMING, Mode.HOLDING):
            self.mode, self.cause = Mode.HOLDING, cause

    def stop(self, cause: Cause, drive: int = 0) -> None:
        """The first cause is kept."""
        if self.mode is not Mode.STOPPED:
            self.mode, self.cause, self.drive = Mode.STOPPED, cause, drive

    def fail(self, cause: Cause, drive: int = 0) -> None:
        self.lost_the_pose = self.armed
        self.stop(cause, drive)

    def arrive(self) -> None:
        self.mode, self.cause = (
            (Mode.PARKED, Cause.NONE) if self.mode is Mode.PARKING else (Mode.HOLDING, Cause.AT_START)
        )

    def obey(self, request: Request, *, fault: str, not_ready: str) -> str:
        """Returns why not. `fault` is one that is present now, and `not_ready` why the robot could not start."""
        if request is Request.STOP:
            self.stop(Cause.STOP_REQUEST)
        elif request is Request.HOLD:
            self.hold(Cause.HOLD_REQUEST)
        elif request is Request.EXIT:
            self.exiting = True
            self.hold(Cause.EXITING)
        elif request is Request.CLEAR:
            return self._clear(fault)
        elif self.mode is Mode.STOPPED:
            return "a stop is latched. Deal with its cause, then run `x2w clear`"
        elif self.mode is Mode.DISARMED:
            return "the drives have not been heard yet"
        elif request is Request.PARK:
            self.mode, self.cause = Mode.PARKING, Cause.NONE
        elif self.mode is not (wanted := Mode.HOMING if request is Request.HOME else Mode.RUNNING):
            if refusal := self._begin(wanted, not_ready):
                return refusal
            self.runs_for_operator = request is Request.TAKE_OVER
        return ""

    def _clear(self, fault: str) -> str:
        if self.mode is not Mode.STOPPED:
            return ""
        if not self.armed:
            self.mode, self.cause = Mode.DISARMED, Cause.NO_STATE_YET
        elif fault:
            return fault
        else:
            self.mode, self.cause, self.gave_way = Mode.HOLDING, Cause.CLEARED, False
        return ""

    def _begin(self, wanted: Mode, not_ready: str) -> str:
        if self.exiting:
            return "the controller is exiting"
        if self.mode in (Mode.PARKING, Mode.HOMING, Mode.RUNNING):
            return f"the robot is {self.mode.name.lower()}. Wait for that to end, or run `x2w hold` first"
        if not not_ready:
            self.mode, self.cause = wanted, Cause.NONE
        return not_ready
