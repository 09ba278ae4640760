"""Appends episodes to a LeRobot v3 dataset that is valid at every instant."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import av
import numpy as np
from numpy.typing import NDArray

from x2w_episodes.info import Info, new_info, read_info
from x2w_episodes.layout import ACTION, CAMERA_PREFIX, INFO_PATH, STATE, VIDEO_PATH, numbered
from x2w_episodes.ledger import Ledger, Take, read_ledger
from x2w_episodes.schema import Schema, differences
from x2w_episodes.staging import STAGING_FOLDER, FolderLock, Staging
from x2w_episodes.statistics import ColourHistogram
from x2w_episodes.video import VideoEncoder
from x2w_proto.arrays import Array, Image
from x2w_proto.contract import CameraSpec
from x2w_proto.errors import InputError, X2WError


@dataclass(frozen=True, eq=False)
class Frame:
    state: Array
    action: Array
    images: Mapping[str, Image]
    """By camera name. Cameras that the schema lacks are not recorded."""
    prompt: str


class DatasetWriter:
    """Creates the dataset at `path` or appends to it, and keeps other writers out until it is closed."""

    def __init__(self, path: Path | str, schema: Schema) -> None:
        self.path = Path(path)
        self.schema = schema
        empty = new_info(schema)
        try:
            with ExitStack() as on_failure:
                self.path.mkdir(parents=True, exist_ok=True)
                self._root = self.path.resolve()
                on_failure.callback(FolderLock(self._root).release)
                self._known: Ledger | None = read_ledger(self._root, self._open(empty))
                self._resources = on_failure.pop_all()
        except OSError as error:
            raise InputError(f"Can't write a dataset at {self.path}: {error.strerror}. Use another folder.") from error
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        self._resources.close()

    @property
    def episode_count(self) -> int:
        return self._ledger().info.total_episodes

    @property
    def seeds(self) -> frozenset[int]:
        """Those of the saved episodes, from earlier runs too."""
        return self._ledger().seeds

    def save_episode(self, frames: Iterable[Frame], *, seed: int | None = None, success: bool | None = None) -> None:
        """Encodes each frame as it comes. On return the episode is on disk; on an error, no part of it counts."""
        if self._closed:
            raise X2WError(f"The writer of {self.path} is closed. Open a new one to append.")
        if seed is not None and not -(2**63) <= seed < 2**63:
            raise InputError(f"The seed {seed} can't be recorded: it must fit a signed 64-bit integer.")
        ledger = self._ledger()
        try:
            with Staging(self._root) as staging:
                take = self._record(frames, staging, ledger.info.total_episodes)
                ledger = ledger.stage(staging, take, seed, success)
                self._known = None  # if the commit is interrupted, only the disk knows which side of it we are on
                staging.commit(ledger.info.to_json())
                self._known = ledger
        except (OSError, av.FFmpegError) as error:
            raise X2WError(f"Can't save an episode in {self.path}: {error}. The earlier ones are intact.") from error

    def _ledger(self) -> Ledger:
        if self._known is None:
            self._known = read_ledger(self._root, read_info(self._root))
        return self._known

    def _open(self, empty: Info) -> Info:
        if all(entry.name == STAGING_FOLDER for entry in self._root.iterdir()):
            with Staging(self._root) as staging:
                staging.create(empty.to_json())
        if not (self._root / INFO_PATH).exists():
            raise InputError(f"{self.path} is not empty, and is not a dataset. Use a new or empty folder.")
        info = read_info(self.path)
        if info.x2w_format_version is None:
            raise InputError(f"{self.path} is a dataset that another program wrote or changed. Use a new folder.")
        if found := differences(info.to_schema(), self.schema):
            raise InputError(f"Can't append to {self.path}: {'; '.join(found)}. Use a new folder.")
        return info

    def _record(self, frames: Iterable[Frame], staging: Staging, episode_index: int) -> Take:
        cameras = {CAMERA_PREFIX + camera.name: camera for camera in self.schema.cameras}
        histograms = {key: ColourHistogram() for key in cameras}
        states, actions, prompts = [], [], []
        with ExitStack() as open_videos:
            encoders = {}
            for key, camera in cameras.items():
                path = staging.reserve(VIDEO_PATH.format(video_key=key, **numbered(episode_index)))
                encoders[key] = open_videos.enter_context(closing(VideoEncoder(path, camera, self.schema.fps)))
            for number, frame in enumerate(frames):
                where = f"Episode {episode_index} was not saved: in frame {number},"
                states.append(_checked_vector(frame.state, self.schema.state_names, f"{where} the state"))
                actions.append(_checked_vector(frame.action, self.schema.action_names, f"{where} the action"))
                prompts.append(_checked_prompt(frame.prompt, where))
                for key, camera in cameras.items():
                    image = _checked_image(frame, camera, where)
                    encoders[key].add(image)
                    histograms[key].add(image)
            if not prompts:
                raise InputError(f"Episode {episode_index} was not saved: it has no frames.")
            for encoder in encoders.values():
                encoder.finish()
        vectors = {STATE: np.stack(states), ACTION: np.stack(actions)}
        return Take(vectors, prompts, {key: histogram.summary() for key, histogram in histograms.items()})


def _checked_vector(values: Array, names: tuple[str, ...], what: str) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):  # too large for float32 becomes infinite, and is refused below
        vector = np.array(values, dtype=np.float32)  # a copy: the caller may reuse its buffer
    if vector.shape != (len(names),):
        raise InputError(f"{what} has the shape {vector.shape}, and the dataset takes {len(names)} values.")
    finite = np.isfinite(vector)
    if not finite.all():
        position = finite.argmin()
        raise InputError(f'{what} value "{names[position]}" is {values[position]}, which is not a finite float32.')
    return vector


def _checked_prompt(prompt: str, where: str) -> str:
    try:
        return str.encode(prompt).decode()
    except (TypeError, UnicodeError) as error:  # a command line with invalid UTF-8 gives lone surrogates
        raise InputError(f"{where} the prompt is {prompt!r}, which is not Unicode text.") from error


def _checked_image(frame: Frame, camera: CameraSpec, where: str) -> Image:
    if camera.name not in frame.images:
        raise InputError(f'{where} there is no image from the camera "{camera.name}".')
    image, shape = np.asarray(frame.images[camera.name]), (camera.height, camera.width, 3)
    if image.shape != shape or image.dtype != np.uint8:
        raise InputError(
            f'{where} the image from "{camera.name}" is {image.dtype} {image.shape}, and must be uint8 {shape}.'
        )
    return np.ascontiguousarray(image)
