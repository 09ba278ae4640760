"""A dataset in memory, with its images as the wire would carry them."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from x2w_episodes.reader import Dataset
from x2w_learning.training.progress import TrainProgress
from x2w_policy_server.normalisation import Anchors
from x2w_policy_server.tokenizer import Tokenizer
from x2w_proto.contract import Contract
from x2w_proto.errors import InputError
from x2w_proto.images import decode_image, prepare_image

FRAMES_AT_ONCE = 2048


class TrainingSet:
    """Frames are numbered through all episodes. Methods take a tensor of such numbers."""

    def __init__(
        self, dataset: Dataset, contract: Contract, tokenizer: Tokenizer, progress: Callable[[TrainProgress], None]
    ) -> None:
        self.contract = contract
        self._jpegs: dict[str, list[bytes]] = {camera.name: [] for camera in contract.cameras}
        states, actions = [], []
        prompts: list[str] = []
        progress(TrainProgress("loading", 0, len(dataset)))
        for number in range(len(dataset)):
            episode = dataset.episode(number)
            if not (np.isfinite(episode.state).all() and np.isfinite(episode.action).all()):
                raise InputError(f"episode {number} of {dataset.path} holds a value that is not finite. Remove it.")
            states.append(episode.state)
            actions.append(episode.action)
            prompts.extend(episode.prompts)
            for camera in contract.cameras:
                frames = episode.frames(camera.name)
                self._jpegs[camera.name].extend(prepare_image(frame, camera, contract.jpeg_quality) for frame in frames)
            progress(TrainProgress("loading", number + 1, len(dataset)))

        self.states = torch.from_numpy(np.concatenate(states, dtype=np.float32))
        self.actions = torch.from_numpy(np.concatenate(actions, dtype=np.float32))
        lengths = torch.tensor([len(state) for state in states])
        self._last_frames = (lengths.cumsum(0) - 1).repeat_interleave(lengths)
        rows = {prompt: row for row, prompt in enumerate(dict.fromkeys(prompts))}
        self._instructions = tokenizer(list(rows))
        self._instruction_index = torch.tensor([rows[prompt] for prompt in prompts])
        self._is_relative = Anchors(contract).is_relative

    def __len__(self) -> int:
        return len(self.states)

    def all_frames(self) -> tuple[Tensor, ...]:
        """In pieces, because all the chunks at once would take fifty times the actions' memory."""
        return torch.arange(len(self)).split(FRAMES_AT_ONCE)

    def images(self, frames: Tensor) -> tuple[Tensor, ...]:
        numbers: Sequence[int] = frames.tolist()
        return tuple(
            torch.from_numpy(np.stack([decode_image(self._jpegs[camera.name][number], camera) for number in numbers]))
            for camera in self.contract.cameras
        )

    def instructions(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """An observation's instructions and index. Their shapes are the same for every batch, so one graph serves."""
        index = self._instruction_index[frames]
        if len(self._instructions) <= len(frames):
            return self._instructions, index
        return self._instructions[index], torch.arange(len(frames))

    def chunks(self, frames: Tensor) -> Tensor:
        """The actions from each frame on. Past its episode's end, the robot holds: same targets, wheels still."""
        wanted = frames[:, None] + torch.arange(self.contract.horizon)
        last = self._last_frames[frames, None]
        is_kept = (wanted <= last)[..., None] | self._is_relative
        return torch.where(is_kept, self.actions[torch.minimum(wanted, last)], 0.0)

    def digest(self) -> str:
        """Changes with anything that training would see, and not with where the dataset lies."""
        digest = hashlib.sha256(self.contract.digest.encode())
        for values in (self.states, self.actions, self._last_frames, self._instructions, self._instruction_index):
            digest.update(values.numpy().tobytes())
        for jpegs in self._jpegs.values():
            for jpeg in jpegs:
                digest.update(jpeg)
        return digest.hexdigest()
