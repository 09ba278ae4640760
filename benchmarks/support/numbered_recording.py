"""A recording process whose every frame has its own number drawn into its pixels, and the check of what it left."""

import itertools
import multiprocessing
import time
from pathlib import Path

import numpy as np

from x2w_episodes.frame import GAP, Frame
from x2w_episodes.reader import Dataset
from x2w_episodes.recorder import Recorder
from x2w_episodes.schema import Schema
from x2w_episodes.writer import DatasetWriter
from x2w_proto.contract import CameraSpec
from x2w_proto.errors import X2WError

CAMERAS = (CameraSpec(name="lossy", width=320, height=240), CameraSpec(name="exact", width=64, height=32))
SCHEMA = Schema("bench", 30, ("seed", "number"), ("number",), CAMERAS)
BITS, ROWS, PERIOD_S = 16, 25, 0.004
FORKING = multiprocessing.get_context("fork")


def numbered_frame(seed, number):
    stripes = np.uint8([255 * ((seed * 32 + number) >> bit & 1) for bit in range(BITS)])
    images = {c.name: np.tile(stripes.repeat(c.width // BITS)[None, :, None], (c.height, 1, 3)) for c in CAMERAS}
    return Frame(np.array([seed, number]), np.array([number]), images, f"task {seed % 3}")


def record(folder, first_seed, progress):
    """Until it is killed or fails. `progress` has the last seed that was begun, its rows, and the last acknowledged."""

    def acknowledge(seed, saved):
        if not saved.exception():
            progress[2] = seed

    try:
        writer = DatasetWriter(folder, SCHEMA)
    except X2WError:
        return
    recorder = Recorder(writer)
    for seed in itertools.count(first_seed):
        progress[:2] = seed, 0
        recorder.begin(seed)
        for number in range(ROWS):
            recorder.add(numbered_frame(seed, number))
            progress[1] = number + 1
            time.sleep(PERIOD_S)
        recorder.end(True).add_done_callback(lambda saved, seed=seed: acknowledge(seed, saved))
        if recorder.failure:
            recorder.close()
            return


class Trials:
    def __init__(self, folder: Path):
        self._folder, self._next_seed, self._verified = folder, 0, 0
        self.acknowledged, self.cut_short = set(), {}
        DatasetWriter(folder, SCHEMA).close()

    def run(self, kill_after_s=None):
        """Afterwards the folder must be a dataset with the episode that was acknowledged last, with no repair."""
        progress = FORKING.RawArray("q", [self._next_seed, 0, -1])
        process = FORKING.Process(target=record, args=(self._folder, self._next_seed, progress))
        process.start()
        process.join(kill_after_s)
        process.kill()
        process.join()
        seed, rows, acknowledged = progress
        self.acknowledged |= (
            {acknowledged} - {-1} if kill_after_s is None else set(range(self._next_seed, acknowledged + 1))
        )
        self.cut_short[seed], self._next_seed = rows, seed + 1
        assert self.acknowledged <= self._whole_seeds(Dataset(self._folder))

    def finish(self):
        DatasetWriter(self._folder, SCHEMA).close()
        dataset = Dataset(self._folder)
        episodes = [dataset.episode(index) for index in range(len(dataset))]
        kept = {episode.seed: len(episode) for episode in episodes}
        assert len(kept) == len(episodes), "an episode was saved twice"
        self._verified = 0
        assert self.acknowledged <= self._whole_seeds(dataset)
        return {
            "acknowledged": len(self.acknowledged),
            "episodes": len(episodes),
            "interrupted": sum(episode.interrupted for episode in episodes),
            "most_rows_lost": max(rows - kept.get(seed, 0) for seed, rows in self.cut_short.items()),
        }

    def _whole_seeds(self, dataset):
        self._whole = self._whole if self._verified else set()
        for episode in map(dataset.episode, range(self._verified, len(dataset))):
            assert episode.state.tolist() == [[episode.seed, number] for number in range(len(episode))]
            assert episode.interrupted or (len(episode), episode.success) == (ROWS, True)
            for camera in CAMERAS:
                rows = zip(episode.frames(camera.name), episode.column(GAP)[:, 0], strict=True)
                for number, (image, is_gap) in enumerate(rows):
                    drawn = numbered_frame(episode.seed, number).images[camera.name]
                    assert is_gap or np.array_equal(image > 127, drawn > 127), (episode.seed, number)
            self._whole |= set() if episode.interrupted else {episode.seed}
        self._verified = len(dataset)
        return self._whole
