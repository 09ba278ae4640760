"""Loads shuffled samples with our loader and with LeRobot's, in turns, and compares the CPU time of a sample.

A sample is three 720p frames at the full-size model's resolution, with 50 rows of actions. Both loaders read the same
files, in three encodings. Ours is charged for its whole run of 2.5 epochs: reading the rows, measuring statistics,
building the cache and drawing noise. LeRobot is charged only for its samples, with the faster of its two back ends.
LeRobot needs Python 3.12.
"""

import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from support.command import run_benchmark  # isort: skip (it sets the threads before NumPy loads)

import cv2
import numpy as np
import torch

from recording import ENVIRONMENTS, moving_frames
from support.recording_turn import ACTION, CAMERAS, FPS, HEIGHT, STATE, WIDTH, frame_at
from support.transport_frames import PHOTOGRAPHS
from x2w_episodes.frame import Frame
from x2w_episodes.schema import Schema
from x2w_episodes.writer import DatasetWriter
from x2w_learning.training import measurement
from x2w_learning.training.dataset_contract import dataset_contract
from x2w_learning.training.loader import Loader
from x2w_learning.training.processes import Processes
from x2w_learning.training.recipe import Recipe
from x2w_learning.training.sources import open_sources
from x2w_policy_server.config import BYTES
from x2w_policy_server.normalisation import Normaliser
from x2w_policy_server.tokenizer import Tokenizer
from x2w_proto.contract import CameraSpec

EPOCHS, BATCH_SIZE = 2.5, 16
ENCODERS = {"our_h264": None, "lerobot_av1": {}, "lerobot_h264": {"vcodec": "h264"}}
"""Ours has a keyframe every 10 frames, and LeRobot's every 2, which suits reading at random."""
BACK_ENDS = ("torchcodec", "pyav")
NAMES = [tuple(map(str, range(len(values)))) for values in (STATE, ACTION)]
SCHEMA = Schema("bench", FPS, *NAMES, tuple(CameraSpec(name=name, width=WIDTH, height=HEIGHT) for name in CAMERAS))
RECIPE = Recipe(model="xr2-5b", batch_size=BATCH_SIZE, micro_batch_size=None, loader_threads=0)
CONTRACT = dataset_contract(SCHEMA, RECIPE)


class LeRobot:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        python = runpy.run_path(str(ENVIRONMENTS))["lerobot_python"]()
        # torchcodec looks for FFmpeg's libraries by their usual names. PyAV's wheel has them under others.
        bundled = next(python.parents[1].glob("lib/*/site-packages/av.libs"))
        for library in bundled.iterdir():
            if named := re.match(r"(lib(?:av|sw)\w+)-\w+(\.so\.\d+)", library.name):
                (folder / (named[1] + named[2])).symlink_to(library)
        environment = os.environ | {"HF_HUB_OFFLINE": "1", "LD_LIBRARY_PATH": f"{folder}:{bundled}"}
        environment["HF_DATASETS_CACHE"] = str(folder / "tables")
        command = [python, "-P", Path(__file__).parent / "support" / "training_turn.py", folder / "frames.npy"]
        self._log, pipe = folder / "log", subprocess.PIPE
        log = stack.enter_context(self._log.open("a"))
        self._process = stack.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=environment)
        )

    def ask(self, name: str, *arguments: object) -> Any:
        print(json.dumps([name, arguments]), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            sys.exit(self._log.read_text()[-3000:])
        return json.loads(answer)

    def load(self, dataset: Path, back_end: str, batches: int) -> float:
        width = CONTRACT.cameras[0].width
        size = (width * HEIGHT // WIDTH, width)
        return self.ask("load", str(dataset), back_end, size, CONTRACT.horizon, BATCH_SIZE, batches)


def write_ours(dataset: Path, frames: np.ndarray, episodes: int, rows: int) -> None:
    first = Frame(STATE, ACTION, {}, "fold")
    with DatasetWriter(dataset, SCHEMA) as writer:
        for number in range(episodes):
            views = (dict(zip(CAMERAS, frame_at(frames, row), strict=True)) for row in range(rows))
            writer.save_episode(replace(first, state=STATE + number, images=images) for images in views)


def load_ours(dataset: Path, recipe: Recipe, steps: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=dataset.parent) as cache:
        began, processes = time.process_time(), Processes(torch.device("cpu"))
        loader = Loader(open_sources(dataset), CONTRACT, Tokenizer(BYTES), recipe, Path(cache), processes, lambda _: 0)
        normaliser = Normaliser(measurement.measure(loader.training, recipe.state_noise).statistics, CONTRACT)
        loader.cache_images()
        prepared = time.process_time()
        samples = sum(len(batch.chunks) for (batch,) in loader.batches(loader.training, normaliser, range(steps)))
        ended, stored = time.process_time(), list(Path(cache).iterdir())
        assert sum(path.suffix == ".rows" for path in stored) == open_sources(dataset)[0].episodes, "episodes are alike"
        return {
            "ours_ms": 1000 * (ended - began) / samples,
            "ours_once_cached_ms": 1000 * (ended - prepared) / samples,
            "cache_kb_a_row": sum(path.stat().st_size for path in stored) / len(loader.training) / 1000,
        }


def take_turn(lerobot: LeRobot, dataset: Path, rows: int, batches: int) -> dict[str, float]:
    figures = load_ours(dataset, RECIPE, round(EPOCHS * rows / BATCH_SIZE))
    figures |= {f"lerobot_{name}_ms": lerobot.load(dataset, name, batches) for name in BACK_ENDS}
    uncached = load_ours(dataset, RECIPE.model_copy(update={"cache_gb": 0}), batches)
    return figures | {"ours_without_cache_ms": uncached["ours_ms"]}


def measure(quick: bool) -> dict[str, Any]:
    episodes, rows, batches, turns = (1, 64, 2, 1) if quick else (3, 128, 6, 3)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    frames, figures = moving_frames(), {}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        np.save(folder / "frames.npy", frames)
        lerobot = LeRobot(folder, stack)
        for name, encoder in ENCODERS.items():
            if encoder is None:
                write_ours(folder / name, frames, episodes, rows)
            else:
                lerobot.ask("write", str(folder / name), encoder, episodes, rows)
            taken = [take_turn(lerobot, folder / name, episodes * rows, batches) for _ in range(turns)]
            figures[name] = {key: float(np.median([turn[key] for turn in taken])) for key in taken[0]}
            print(name, *(f"{key} {value:.1f}" for key, value in figures[name].items()))
    ratios = {
        name: min(row[f"lerobot_{each}_ms"] for each in BACK_ENDS) / row["ours_ms"] for name, row in figures.items()
    }
    print("ratios", *(f"{name} {ratio:.2f}" for name, ratio in ratios.items()))
    return {"ratios": ratios, "encodings": figures, "epochs": EPOCHS, "photographs": PHOTOGRAPHS}


if __name__ == "__main__":
    run_benchmark(__doc__, measure)
