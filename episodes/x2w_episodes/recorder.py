"""Records in real time. Its caller only queues: one thread encodes into the journal, and another commits."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import av

from x2w_episodes.frame import Frame
from x2w_episodes.journal import KEPT, Journal, Scene
from x2w_episodes.writer import DatasetWriter
from x2w_proto.errors import X2WError

SYNC_EVERY_S = 0.25
MAX_BACKLOG_S = 0.6
"""Beyond it, rows are queued without their images. With the sync, a power cut then loses under a second."""
SHOWN_S = 3.0


class Recorder:
    """Call `begin`, `add` and `end` from one thread. None of them waits, or raises."""

    def __init__(self, writer: DatasetWriter) -> None:
        self._writer, self._jobs = writer, queue.SimpleQueue[Callable[[], None] | None]()
        self._journal: Journal | None = None
        self._begun: Path | None = None
        self._encoders = ThreadPoolExecutor(max(len(writer.schema.cameras), 1), "encoder")
        self._committer = ThreadPoolExecutor(1, "committer")
        self._is_first_row, self._synced_at, self._behind_at = True, 0.0, -SHOWN_S
        self.failure = ""
        """Why the latest episode is not being recorded, or was not saved."""
        self.rows_without_images = 0
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str:
        is_behind = time.monotonic() - self._behind_at < SHOWN_S
        return self.failure or ("the encoder or the disk is too slow, so rows repeat old images" if is_behind else "")

    def begin(self, seed: int | None = None, scenario: str | None = None) -> None:
        self._is_first_row = True
        self._jobs.put(partial(self._begin, Scene(seed, scenario)))

    def add(self, frame: Frame) -> None:
        """The frame's arrays must not change afterwards."""
        is_behind = not self._is_first_row and self._jobs.qsize() > MAX_BACKLOG_S * self._writer.schema.fps
        if is_behind:
            frame, self._behind_at = replace(frame, images={}), time.monotonic()
            self.rows_without_images += 1
        self._is_first_row = False
        self._jobs.put(partial(self._add, frame, is_behind))

    def end(self, success: bool | None = None, *, interrupted: bool = False) -> Future[int | None]:
        """Gives the episode's number once it is on disk, None if it had no rows, or an X2WError."""
        saved = Future[int | None]()
        self._jobs.put(partial(self._end, success, interrupted, saved))
        return saved

    def discard(self) -> None:
        """In place of `end`."""
        self._jobs.put(self._discard)

    def close(self) -> None:
        """Waits for the episodes that have ended. One that has not is left for the next writer to recover."""
        self._jobs.put(None)
        self._thread.join()
        if self._journal:
            self._journal.close()
        self._committer.shutdown()
        self._encoders.shutdown()

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                job()
            except (OSError, av.FFmpegError, X2WError) as error:
                self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        self.failure = (
            f"recording to {self._writer.path} has stopped: {cause}. The next start recovers what came before"
        )
        if journal := self._journal:
            self._journal = None
            journal.close()

    def _begin(self, scene: Scene) -> None:
        self._begun = None
        self._journal, self.failure = Journal(self._writer.root, self._writer.schema, scene, KEPT, self._encoders), ""
        self._begun = self._journal.path

    def _add(self, frame: Frame, repeat_images: bool) -> None:
        if self._journal:
            self._journal.add(frame, repeat_images=repeat_images)
            if time.monotonic() - self._synced_at >= SYNC_EVERY_S:
                self._journal.sync()
                self._synced_at = time.monotonic()

    def _discard(self) -> None:
        if journal := self._journal:
            self._journal = None
            journal.close()
        if self._begun:  # also one that a full disk has closed, which the next start would recover
            self._begun.unlink(missing_ok=True)

    def _end(self, success: bool | None, interrupted: bool, saved: Future[int | None]) -> None:
        try:
            if self._journal:
                self._journal.end(success, interrupted=interrupted)
                self._journal.sync()
        except OSError as error:
            self._give_up(error)
        if journal := self._journal:
            self._journal = None
            journal.close()
            self._committer.submit(self._commit, journal, saved)
        else:
            saved.set_exception(X2WError(f"{self.failure}."))

    def _commit(self, journal: Journal, saved: Future[int | None]) -> None:
        try:
            saved.set_result(self._writer.commit(journal.path))
        except Exception as error:
            self.failure = str(error)
            saved.set_exception(error)
