"""One camera's video: whether it decodes, and whether it shows anything."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from x2w_episodes.quality.flaw import Flaw, Span, flagged, spans
from x2w_episodes.quality.joints import extent
from x2w_episodes.statistics import SAMPLED_SIDE_PX
from x2w_proto.arrays import Array, Image, Indices
from x2w_proto.errors import InputError

BLOCKS = (16, 16)
"""Pictures are compared as the means of these, which a codec alters far less than it does a pixel."""
BLACK_LEVEL, BLACK_SHARE = 16, 0.99
CHANGE_LEVEL = 12
"""Of 255: above a sensor's noise and a codec's."""
MOVING_SHARE = 0.01
"""Of the blocks, which have changed."""
LEAP_FACTOR = 3.0
REPEATED_SHARE = 0.5
"""Of the frames. A codec redraws even a frozen picture at each keyframe."""
FROZEN_S = 0.5
MOVED = 0.05  # rad


class Footage:
    """Decodes a video once, and keeps a few numbers a frame."""

    def __init__(self, camera: str, length: int) -> None:
        self._camera, self._decoded, self._problem = camera, 0, ""
        self._black, self._still, self._repeated = np.zeros((3, length), bool)
        self._changed = np.zeros(length + 2)
        """The share of blocks, since the frame before. It is 0 for two frames past the end."""
        self._colour_sum = np.zeros(3)

    @property
    def mean_colour(self) -> Array | None:
        """From 0 to 1. None unless every frame was seen."""
        return None if self._problem else self._colour_sum / self._decoded / 255

    def watch(self, images: Iterable[Image], *, is_lossless: bool) -> None:
        """In lossless video, any pixel that changes shows that the camera is live."""
        previous = anchor = last_image = None
        try:
            for frame, image in enumerate(images):
                stride = max(1, min(image.shape[:2]) // (2 * SAMPLED_SIDE_PX))
                sample = np.ascontiguousarray(image[::stride, ::stride])
                blocks = cv2.resize(sample, BLOCKS, interpolation=cv2.INTER_AREA).astype(np.int16)
                self._black[frame] = (blocks <= BLACK_LEVEL).mean() >= BLACK_SHARE
                self._colour_sum += blocks.mean(axis=(0, 1))
                if last_image is not None and previous is not None and anchor is not None:
                    self._changed[frame] = _changed_share(blocks, previous)
                    self._repeated[frame] = np.array_equal(blocks, previous)
                    # Blocks are held against the first frame of the stillness, so that slow motion adds up.
                    self._still[frame] = (
                        np.array_equal(image, last_image) if is_lossless else _changed_share(blocks, anchor) == 0
                    )
                last_image, previous, anchor = image, blocks, anchor if self._still[frame] else blocks
                self._decoded += 1
        except InputError as error:
            self._problem = str(error).rstrip(".")

    def flaws(self, positions: Array, carriers: Indices | None, fps: int) -> Iterator[Flaw]:
        """`carriers` are the columns of `positions` that move the camera, if they are known."""
        name, length = f'the camera "{self._camera}"', len(self._black)
        if self._problem:
            yield Flaw("video", f"{name}: {self._problem}", ((min(self._decoded, length - 1), length - 1),))
        yield from flagged("black", self._black, f"{name} is black")
        frozen = []
        for first, last in spans(self._still & ~self._black, FROZEN_S * fps):
            moved = extent(positions[first - 1 : last + 1]) >= MOVED
            is_carried = carriers is not None and moved[carriers].any()
            if is_carried or (moved.any() and self._looks_stuck((first, last), carriers is None)):
                frozen.append((first, last))
        if frozen:
            yield Flaw("frozen", f"{name} repeats its picture while the robot moves", tuple(frozen))

    def _looks_stuck(self, span: Span, may_be_carried: bool) -> bool:
        """A live camera may well see nothing of a motion, but then its picture comes to rest and sets off gently."""
        first, last = span
        leap, following = self._changed[last + 1 : last + 3]
        if leap >= max(MOVING_SHARE, LEAP_FACTOR * following):
            return True
        stopped_dead, never_resumes = self._changed[first - 1] >= MOVING_SHARE, last == len(self._black) - 1
        if never_resumes:
            is_odd = stopped_dead or first == 1 or (may_be_carried and first <= last / 2)
        else:
            is_odd = stopped_dead and leap >= MOVING_SHARE
        return bool(is_odd and self._repeated[first : last + 1].mean() >= REPEATED_SHARE)


def _changed_share(sample: NDArray[np.int16], earlier: NDArray[np.int16]) -> float:
    changed = np.abs(sample - earlier) > CHANGE_LEVEL
    return float((changed[..., 0] | changed[..., 1] | changed[..., 2]).mean())
