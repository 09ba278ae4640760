"""Gathers the episodes' inspections, and holds the stored statistics against them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from x2w_episodes.journal import unsaved_journals
from x2w_episodes.layout import STATS_PATH, V3
from x2w_episodes.quality.claims import false_claims
from x2w_episodes.quality.flaw import Flaw
from x2w_episodes.quality.inspector import Inspection
from x2w_episodes.reader import Dataset
from x2w_episodes.staging import STAGING_FOLDER
from x2w_episodes.statistics import Statistics, pool
from x2w_proto.errors import InputError

FORMAT_VERSION = 1


class Audit:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._videos = dataset, set(dataset.info.video_keys().values())
        self._pooled: Statistics = {}
        self._pooled_episodes: Counter[str] = Counter()
        self.flaws: list[Flaw] = []
        self.episodes = self.frames = self.faults = self._next_index = 0

    def run(self, inspections: Iterable[Inspection]) -> Iterator[list[Flaw]]:
        """The flaws of each episode, which must come in order, and then those of the whole."""
        stored = self._dataset.episode_statistics()
        for index, inspection in enumerate(inspections):
            try:
                claims = list(false_claims(next(stored, {}), inspection.statistics, self._videos, "its metadata"))
            except InputError as error:
                claims = [Flaw("statistics", str(error).rstrip("."))]
            for key, summary in inspection.statistics.items():
                earlier = [{key: self._pooled[key]}] if key in self._pooled else []
                self._pooled |= pool([*earlier, {key: summary}])
            if inspection.first_index not in (None, self._next_index):
                detail = f"`index` starts at {inspection.first_index}, and should start at {self._next_index}"
                claims.append(Flaw("index", detail))
            self._next_index += self._dataset.records[index].length
            self._pooled_episodes.update(inspection.statistics.keys())
            self.episodes, self.frames = self.episodes + 1, self.frames + inspection.frames
            yield self.add([*inspection.flaws, *(flaw.in_episode(index) for flaw in claims)])
        yield self.add(list(self._of_the_whole()))

    def add(self, flaws: list[Flaw]) -> list[Flaw]:
        self.flaws += flaws
        self.faults += sum(flaw.fault for flaw in flaws)
        return flaws

    def report(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "dataset": str(self._dataset.path),
            "episodes": self.episodes,
            "frames": self.frames,
            "faults": self.faults,
            "faulty_episodes": sorted({f.episode for f in self.flaws if f.fault and f.episode is not None}),
            "findings": [asdict(flaw) for flaw in self.flaws],
        }

    def _of_the_whole(self) -> Iterator[Flaw]:
        dataset = self._dataset
        if unsaved_journals(dataset.path):
            yield Flaw("interrupted", "an episode is not saved yet. The next recording here recovers it", fault=False)
        if not self.episodes:
            yield Flaw("unreadable", "it has no episodes")
            return
        whole = {key: each for key, each in self._pooled.items() if self._pooled_episodes[key] == self.episodes}
        if partial := sorted(self._pooled.keys() - whole.keys()):
            detail = f"those of {', '.join(partial)} were not compared as a whole, since some episodes are damaged"
            yield Flaw("statistics", detail, fault=False)
        if not any(flaw.kind == "unreadable" for flaw in self.flaws) and self.frames != dataset.info.total_frames:
            yield Flaw("statistics", f"total_frames is {dataset.info.total_frames}, and the data has {self.frames}")
        try:
            stored = dataset.statistics()
            claims = list(false_claims(stored or {}, whole, self._videos, STATS_PATH))
            if not stored and dataset.info.codebase_version == V3:
                claims = [Flaw("statistics", f"{STATS_PATH} is missing, and LeRobot normalises by it")]
        except InputError as error:
            yield Flaw("statistics", str(error).rstrip("."))
            return
        if claims and (dataset.path / STAGING_FOLDER).exists():
            detail = f"{STATS_PATH} may count an episode that is not yet saved. The next save renews it"
            claims = [Flaw("statistics", detail, fault=False)]
        yield from claims
