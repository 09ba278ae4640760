"""Notices a camera that has gone silent, or that repeats one picture under fresh time stamps."""

from collections.abc import Iterable, Mapping

from x2w_hw.cameras import CameraFrame
from x2w_hw.cameras.frames import STALE_S

ROW_STEP = 16
"""Comparing every 16th row is enough, because a live sensor's noise changes them all."""


class CameraWatch:
    def __init__(self, *, repeats_are_frozen: bool = True) -> None:
        self._repeats_are_frozen = repeats_are_frozen
        self._changes: dict[str, tuple[bytes, float]] = {}

    def fault(self, now: float, names: Iterable[str], frames: Mapping[str, CameraFrame]) -> str:
        faults = [self._fault_of(now, name, frames.get(name)) for name in names]
        return next(filter(None, faults), "")

    def _fault_of(self, now: float, name: str, frame: CameraFrame | None) -> str:
        if frame is None or not now - frame.captured_at <= STALE_S:
            return f'the camera "{name}" gives no fresh frame'
        if frame.captured_at - now > STALE_S:
            return f'the camera "{name}" stamps its frames in the future, and so not on the monotonic clock'
        sample, (last_sample, changed_at) = frame.image[::ROW_STEP].tobytes(), self._changes.get(name, (b"", now))
        if sample != last_sample:
            self._changes[name] = sample, now
        elif self._repeats_are_frozen and now - changed_at > STALE_S:
            return f'the camera "{name}" is frozen'
        return ""
