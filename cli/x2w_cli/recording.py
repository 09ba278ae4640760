"""Wires `--record` to the terminal."""

import sys
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from x2w_episodes.frame import Frame
from x2w_episodes.recorder import Recorder
from x2w_episodes.writer import DatasetWriter
from x2w_hw.profile import Profile
from x2w_proto.errors import X2WError
from x2w_runtime.rows import recording_schema

SWITCH_INTERVAL_S = 0.0005
"""The longest that a recording thread can keep the interpreter from the command loop. Python's default is 5 ms."""


class Recording:
    def __init__(self, folder: Path, profile: Profile) -> None:
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        self._writer = DatasetWriter(folder, recording_schema(profile))
        for number in self._writer.recovered:
            print(f"{folder}: recovered episode {number}, which an earlier run left unsaved", flush=True)
        for path in self._writer.damaged:
            print(f"warning: {path} is damaged. It is kept, and only its rows up to there were saved", file=sys.stderr)
        self.recorder, self._failures = Recorder(self._writer), list[BaseException]()

    def add(self, frames: list[Frame]) -> None:
        for frame in frames:
            self.recorder.add(frame)

    def end_episode(self, success: bool | None, interrupted: bool, on_done: Callable[[bool], None]) -> None:
        """`on_done` learns, in another thread, whether it was saved."""
        self.recorder.end(success, interrupted=interrupted).add_done_callback(partial(self._acknowledge, on_done))

    def close(self) -> None:
        with self._writer:
            self.recorder.close()
        if count := self.recorder.rows_without_images:
            print(f"warning: {count} rows repeat old images, and are flagged as gaps", file=sys.stderr)
        if self._failures:
            raise X2WError(str(self._failures[0]))

    def _acknowledge(self, on_done: Callable[[bool], None], saved: Future[int | None]) -> None:
        on_done(not saved.exception() and saved.result() is not None)
        if error := saved.exception():
            self._failures.append(error)
        elif (number := saved.result()) is not None:
            print(f"{self._writer.path}: saved episode {number}", flush=True)
