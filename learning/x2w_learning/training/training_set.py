"""A dataset in memory, with its images as the wire would carry them."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from x2w_episodes.reader import Dataset
from x2w_learning.training.progress import TrainProgress
from x2w_learning.training.stretches import stretches
from x2w_policy_server.normalisation import Anchors
from x2w_policy_server.tokenizer import Tokenizer
from x2w_proto.contract import Contract
from x2w_proto.errors import InputError
from x2w_proto.images import decode_image, prepare_image

FRAMES_AT_ONCE = 2048


class TrainingSet:
    """The frames that may begin a chunk are numbered through all episodes. Methods take a tensor of such numbers."""

    def __init__(
        self, dataset: Dataset, contract: Contract, tokenizer: Tokenizer, progress: Callable[[TrainProgress], None]
    ) -> None:
        self.contract = contract
        self._jpegs: dict[str, list[bytes]] = {camera.name: [] for camera in contract.cameras}
        states, actions = [], []
        prompts: list[str] = []
        first_rows: list[int] = []
        last_rows: list[int] = []
        row_count = 0
        progress(TrainProgress("loading", 0, len(dataset)))
        for number in range(len(dataset)):
            episode = dataset.episode(number)
            is_start = np.zeros(len(episode), bool)
            for span, starts in stretches(episode, contract.horizon):
                if not (np.isfinite(episode.state[span]).all() and np.isfinite(episode.action[span]).all()):
                    raise InputError(
                        f"episode {number} of {dataset.path} holds a value that is not finite. "
                        f"Remove it with `x2w data edit --drop {number}`."
                    )
                is_start[span.start : span.start + starts] = True
                actions.append(episode.action[span])
                first_rows.extend(range(row_count, row_count + starts))
                row_count += len(actions[-1])
                last_rows.extend([row_count - 1] * starts)
            states.append(episode.state[is_start])
            prompts.extend(compress(episode.prompts, is_start))
            for camera in contract.cameras:
                frames = compress(episode.frames(camera.name), is_start)
                self._jpegs[camera.name].extend(prepare_image(frame, camera, contract.jpeg_quality) for frame in frames)
            progress(TrainProgress("loading", number + 1, len(dataset)))
        if not prompts:
            raise InputError(
                f"{dataset.path} has nothing to learn from: no {contract.horizon} rows in a row are free of holds, "
                "gaps and marker instructions. See `x2w data check`."
            )

        self.states = torch.from_numpy(np.concatenate(states, dtype=np.float32))
        self.actions = torch.from_numpy(np.concatenate(actions, dtype=np.float32))
        if dataset.info.is_corpus and not self.actions.any():
            raise InputError(
                f"Every action in {dataset.path} is 0, as in the corpus's validation sets. Use a training set."
            )
        self._first_rows, self._last_rows = torch.tensor(first_rows), torch.tensor(last_rows)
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
        wanted = self._first_rows[frames, None] + torch.arange(self.contract.horizon)
        last = self._last_rows[frames, None]
        is_kept = (wanted <= last)[..., None] | self._is_relative
        return torch.where(is_kept, self.actions[torch.minimum(wanted, last)], 0.0)

    def digest(self) -> str:
        """Changes with anything that training would see, and not with where the dataset lies."""
        digest = hashlib.sha256(self.contract.digest.encode())
        for values in (self.states, self.actions, self._last_rows, self._instructions, self._instruction_index):
            digest.update(values.numpy().tobytes())
        for jpegs in self._jpegs.values():
            for jpeg in jpegs:
                digest.update(jpeg)
        return digest.hexdigest()
