"""One episode, as a reader gives it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from x2w_episodes import video
from x2w_episodes.corpus import Segment
from x2w_episodes.parquet import to_numpy
from x2w_proto.arrays import Image
from x2w_proto.contract import CameraSpec
from x2w_proto.errors import InputError


@dataclass(frozen=True)
class Clip:
    """The part of a video file that shows one episode."""

    path: Path
    camera: CameraSpec
    fps: int
    start_s: float
    end_s: float

    def require_frames(self, count: int) -> None:
        """In a file of several episodes, reading on past a short clip would return the next episode's frames."""
        available = round((self.end_s - self.start_s) * self.fps)
        if available < count:
            raise InputError(f"{self.path} is short: it has {available} of the episode's {count} frames.")


@dataclass(frozen=True, eq=False)
class Episode:
    index: int
    state: NDArray[np.float32]
    """Frames × state values."""
    action: NDArray[np.float32]
    """Frames × action values."""
    prompts: tuple[str, ...]
    """One a frame, and never a marker."""
    seed: int | None
    scenario: str | None
    """With the seed, it makes a simulator's scene again."""
    success: bool | None
    interrupted: bool
    clips: Mapping[str, Clip] = field(repr=False)
    rows: pa.Table = field(repr=False)
    """Every column, as it is stored."""
    tasks: tuple[str, ...] = field(repr=False)
    """What each frame's `task_index` stands for."""
    segments: list[Segment] = field(repr=False)
    marked: NDArray[np.bool_] = field(repr=False)
    """The frames under a marker instruction."""

    def __len__(self) -> int:
        return len(self.state)

    def column(self, key: str) -> NDArray[Any] | None:
        """Frames × values, as stored. None if the dataset lacks the column."""
        if key not in self.rows.column_names:
            return None
        values = to_numpy(self.rows[key])
        if values.size % len(self):
            raise InputError(f"Episode {self.index} is malformed: the rows of {key} differ in length.")
        return values.reshape(len(self), -1)

    def frames(self, camera_name: str) -> Iterator[Image]:
        """One RGB image a row, decoded as they are asked for."""
        if camera_name not in self.clips:
            raise InputError(f'The dataset has no camera "{camera_name}". It has: {", ".join(self.clips) or "none"}.')
        clip = self.clips[camera_name]
        clip.require_frames(len(self))
        return video.decode(clip.path, clip.camera, clip.fps, clip.start_s, len(self))
