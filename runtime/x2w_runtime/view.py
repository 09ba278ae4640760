"""What an operator is shown at one tick."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SubtaskView:
    name: str
    prompt: str
    notes: str
    number: int
    """From 1."""
    count: int
    seconds: float
    """That count towards its time limit."""
    time_limit_s: float | None


@dataclass(frozen=True)
class EpisodeView:
    number: int
    """From 1, within this run."""
    seconds: float
    success: bool | None
    takeovers: int
    fate: str
    """One of "running", "saving", "saved", "discarded", "not saved" and "not recorded"."""


@dataclass(frozen=True)
class View:
    task: str
    holder: str
    """One of "policy", "operator", "hold" and "stop". Or a state that is not safe to step into, though nobody commands:
    "paused" resumes by itself, "ready" starts at a touch, and "travelling" moves home or parks."""
    device: str
    """The operator's, while that is the holder."""
    cause: str
    """Why that is the holder."""
    advice: str
    """What to do next, or why the last button did nothing."""
    has_policy: bool
    subtask: SubtaskView
    round_trip_ms: float | None
    rates_hz: dict[str, float]
    """Of "policy", "command" and "control"."""
    overruns: int
    limit: str
    """The one that is bending commands."""
    problems: tuple[str, ...]
    """Of cameras, devices, the link and the recording."""
    episodes: tuple[EpisodeView, ...]
    """The latest ones. The last is the present one."""
