"""A dataset in memory, with its images as the wire would carry them."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from x2w_episodes.frame import Label
from x2w_learning.training.progress import TrainProgress
from x2w_learning.training.recipe import Recipe
from x2w_learning.training.sampling import label_weights
from x2w_learning.training.sources import Source
from x2w_learning.training.stretches import row_labels, stretches
from x2w_policy_server.normalisation import Anchors
from x2w_policy_server.tokenizer import MAX_INSTRUCTION_TOKENS, Tokenizer
from x2w_proto.contract import Contract
from x2w_proto.errors import InputError
from x2w_proto.images import decode_image, prepare_image

FRAMES_AT_ONCE = 2048
PROMPT_TOKEN_STEP = 16


class TrainingSet:
    """The frames that may begin a chunk are numbered through all episodes. Methods take a tensor of such numbers."""

    def __init__(
        self,
        sources: Sequence[Source],
        contract: Contract,
        tokenizer: Tokenizer,
        recipe: Recipe,
        progress: Callable[[TrainProgress], None],
    ) -> None:
        self.contract = contract
        self._jpegs: dict[str, list[bytes]] = {camera.name: [] for camera in contract.cameras}
        states, actions, labels, counts = [], [], [], []
        prompts: list[str] = []
        spans: list[tuple[int, int, bool]] = []
        numbered = [(source.dataset, number) for source in sources for number in range(source.episodes)]
        progress(TrainProgress("loading", 0, len(numbered)))
        for done, (dataset, number) in enumerate(numbered, 1):
            episode = dataset.episode(number)
            is_start, own_labels = np.zeros(len(episode), bool), row_labels(episode)
            lead_in_rows = min(recipe.lead_in_rows, contract.max_delay)
            for first, first_target, end, ends_work in stretches(episode, own_labels, recipe.sampler, lead_in_rows):
                is_start[first:end] = True
                own_labels[first:first_target] = own_labels[first_target]
                shift = len(spans) - first
                spans.extend([(shift + first_target, shift + end - 1, ends_work)] * (end - first))
            states.append(episode.state[is_start])
            actions.append(episode.action[is_start])
            if not (np.isfinite(states[-1]).all() and np.isfinite(actions[-1]).all()):
                raise InputError(
                    f"episode {number} of {dataset.path} holds a value that is not finite. "
                    f"Remove it with `x2w data edit --drop {number}`."
                )
            if dataset.info.is_corpus and not episode.action.any():
                raise InputError(
                    f"Every action in {dataset.path} is 0, as in the corpus's validation sets. Use a training set."
                )
            labels.append(own_labels[is_start])
            counts.append(np.bincount(labels[-1], minlength=len(Label)))
            prompts.extend(compress(episode.prompts, is_start))
            for camera in contract.cameras if is_start.any() else ():
                frames = compress(episode.frames(camera.name), is_start)
                self._jpegs[camera.name].extend(prepare_image(frame, camera, contract.jpeg_quality) for frame in frames)
            progress(TrainProgress("loading", done, len(numbered)))
        if not prompts:
            raise InputError(
                "the data has nothing to learn from: every row is a hold, a gap, under a marker instruction or, with "
                "the sampler hg-dagger, the policy's own. See `x2w data check`."
            )

        self.states = torch.from_numpy(np.concatenate(states, dtype=np.float32))
        self.actions = torch.from_numpy(np.concatenate(actions, dtype=np.float32))
        self._first_targets, self._last_rows, self._ends_work = torch.tensor(spans).unbind(1)
        self._weight_sums = torch.from_numpy(label_weights(np.array(counts), recipe)[np.concatenate(labels)].cumsum())
        self.epoch_samples = float(self._weight_sums[-1])
        rows = {prompt: row for row, prompt in enumerate(dict.fromkeys(prompts))}
        # Both sides of the table are rounded up, so that runs on similar data share one compiled graph.
        length = min(
            -(-tokenizer(list(rows)).shape[1] // PROMPT_TOKEN_STEP) * PROMPT_TOKEN_STEP, MAX_INSTRUCTION_TOKENS
        )
        self._instructions = tokenizer([*rows, *[""] * (2 ** (len(rows) - 1).bit_length() - len(rows))], length)
        self._instruction_index = torch.tensor([rows[prompt] for prompt in prompts])
        self._is_relative = Anchors(contract).is_relative

    def draw(self, count: int, generator: torch.Generator) -> Tensor:
        places = self.epoch_samples * torch.rand(count, generator=generator, dtype=torch.float64)
        return torch.searchsorted(self._weight_sums, places, right=True)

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
        """The actions from each frame on. The stretch's last is repeated, with the wheels still if the work ended."""
        wanted, last = frames[:, None] + torch.arange(self.contract.horizon), self._last_rows[frames, None]
        is_kept = ((wanted <= last) | (self._ends_work[frames, None] == 0))[..., None] | self._is_relative
        return torch.where(is_kept, self.actions[torch.minimum(wanted, last)], 0.0)

    def is_target(self, frames: Tensor) -> Tensor:
        """Frames × horizon: false on a lead-in, and past a stretch unless the work ended there."""
        wanted = frames[:, None] + torch.arange(self.contract.horizon)
        is_known = (wanted <= self._last_rows[frames, None]) | (self._ends_work[frames, None] == 1)
        return is_known & (wanted >= self._first_targets[frames, None])

    def digest(self) -> str:
        """Changes with anything that training would see, and not with where the dataset lies."""
        digest = hashlib.sha256(self.contract.digest.encode())
        for values in (self.states, self.actions, self._last_rows, self._instructions, self._instruction_index):
            digest.update(values.numpy().tobytes())
        for jpegs in self._jpegs.values():
            for jpeg in jpegs:
                digest.update(jpeg)
        return digest.hexdigest()
