"""Every check that needs one episode only."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from x2w_episodes.encoding import LOSSLESS_FORMAT
from x2w_episodes.layout import ACTION, STATE
from x2w_episodes.quality import motion, values
from x2w_episodes.quality.claims import summarise_colour
from x2w_episodes.quality.flaw import Flaw, flagged
from x2w_episodes.quality.joints import joints_of
from x2w_episodes.quality.limits import Limits
from x2w_episodes.quality.pictures import Footage
from x2w_episodes.quality.timing import Timing
from x2w_episodes.reader import Dataset, Episode
from x2w_episodes.statistics import Statistics, summarise_rows
from x2w_proto.arrays import Image
from x2w_proto.errors import InputError


@dataclass(frozen=True)
class Inspection:
    frames: int
    flaws: list[Flaw]
    statistics: Statistics
    """Of the features that could be read whole."""
    first_index: int | None = None
    """Its first row's place in the whole dataset, by its own account."""


class Inspector:
    def __init__(self, source: Path | str, limits: Limits | None) -> None:
        self._dataset, self._limits = Dataset(source), limits

    def run(self, index: int, /) -> Inspection:
        """A damaged episode is a flaw, and no error."""
        statistics: Statistics = {}
        first_index = None
        try:
            episode = self._dataset.episode(index)
            frames, flaws = len(episode), list(self._flaws(episode, statistics))
            if (places := episode.column("index")) is not None:
                first_index = int(places[0, 0])
                flaws += flagged("index", places[:, 0] != first_index + np.arange(frames), "`index` does not count up")
        except InputError as error:
            frames, flaws = 0, [Flaw("unreadable", str(error).rstrip("."))]
        except (ValueError, TypeError, pa.ArrowException) as error:  # the reader leaves the other columns unchecked
            frames, flaws = 0, [Flaw("unreadable", f"a column is not of its declared type or shape: {error}")]
        return Inspection(frames, [flaw.in_episode(index) for flaw in flaws], statistics, first_index)

    def close(self) -> None:
        """No file stays open between episodes."""

    def _flaws(self, episode: Episode, statistics: Statistics) -> Iterator[Flaw]:
        info, schema, limits = self._dataset.info, self._dataset.schema, self._limits
        joints, timing = joints_of(episode, schema, limits), Timing(episode, schema.fps)
        floats = [key for key, feature in info.features.items() if feature.dtype.startswith("float")]
        yield from values.non_finite(episode, schema, floats)
        if limits:
            yield from values.beyond_limits(episode, schema, limits)
        yield from timing.gaps()
        if joints.names:
            yield from values.jumps(joints, timing, limits)
            yield from motion.idling(joints, timing, episode.marked)
            yield from motion.lag(joints, schema.fps)
        else:
            detail = "no value of the state follows the action, so jumps, idling, lag and frozen cameras can't be told"
            yield Flaw("layout", detail, fault=False)
        blank = np.array([not prompt.strip() for prompt in episode.prompts])
        yield from flagged("prompt", blank & ~episode.marked, "the prompt is empty")
        if episode.interrupted:
            yield Flaw("interrupted", "it was cut short, so its end is missing", fault=False)
        for key in (STATE, ACTION):
            if (stored := episode.column(key)) is not None and np.isfinite(stored).all():
                statistics[key] = summarise_rows(stored)
        for camera, key in info.video_keys().items():
            footage = Footage(camera, len(episode))
            pixel_format = (info.features[key].info or {}).get("video.pix_fmt")
            footage.watch(_images(episode, camera), is_lossless=pixel_format == LOSSLESS_FORMAT)
            yield from footage.flaws(joints.measured, limits.camera_joints.get(camera) if limits else None, schema.fps)
            if (colour := footage.mean_colour) is not None:
                statistics[key] = summarise_colour(colour, len(episode))


def _images(episode: Episode, camera: str) -> Iterator[Image]:
    """A clip that is known to be short fails when it is read, like any other."""
    yield from episode.frames(camera)
