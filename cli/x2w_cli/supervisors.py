"""Who says go in an episode, and when it is over."""

from pathlib import Path

from x2w_proto.errors import X2WError
from x2w_proto.modes import Mode
from x2w_runtime.report import EpisodeResult
from x2w_runtime.runtime import Runtime
from x2w_runtime.shadow_log import ShadowLog


class Supervisor:
    """The person beside a real robot. With a device they end each episode, and without one its time limit does."""

    says_go = is_blind = False
    records_mark = False
    """Whether a recording gets the operator's mark, and not the outcome that `complete` gives."""
    seed: int | None = None
    scenario: str | None = None

    def __init__(self, control_dir: Path) -> None:
        self.control_dir = control_dir

    def sees_end(self, runtime: Runtime, seconds: float) -> bool:
        """On every tick, with the policy's seconds since the first go."""
        return runtime.progress.is_over_time and not runtime.readings

    def remark(self) -> str:
        return ""

    def complete(self, result: EpisodeResult) -> EpisodeResult:
        return result


class ShadowSupervisor(Supervisor):
    says_go = True

    def __init__(self, control_dir: Path, log: ShadowLog) -> None:
        super().__init__(control_dir)
        self._log = log

    def sees_end(self, runtime: Runtime, seconds: float) -> bool:
        self._log.add(runtime.status, runtime.limit)
        if runtime.status.mode == Mode.STOPPED:
            raise X2WError(f"the shadow controller stopped: {runtime.status.note}.")
        return runtime.progress.is_over_time or seconds >= runtime.progress.subtask.time_limit_s

    def remark(self) -> str:
        return f"shadow  {self._log.line()}"
