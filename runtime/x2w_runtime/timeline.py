"""Which action belongs to which tick: frozen rows behind, and the votes of overlapping chunks ahead."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from x2w_proto.arrays import Array
from x2w_proto.layout import Layout
from x2w_proto.rates import COMMAND_HZ

KEPT_ROWS = 4 * COMMAND_HZ


def ensemble(rows: Array, ages_s: Array, decay_per_s: float) -> Array:
    """The mean of one tick's candidate actions. A positive decay favours the newest, and −0.1 is ACT's rule."""
    exponents = -decay_per_s * ages_s
    return np.average(rows, axis=0, weights=np.exp(exponents - exponents.max()))


@dataclass(frozen=True)
class Vote:
    first_tick: int
    chunk: Array

    @property
    def end_tick(self) -> int:
        return self.first_tick + len(self.chunk)


class Timeline:
    """A row is frozen when it is first asked for, and never changes after that. With no votes, a row stands still."""

    def __init__(self, layout: Layout, tick: int, action: Array, decay_per_s: float) -> None:
        self._layout = layout
        self._decay_per_s = decay_per_s
        self._frozen = deque([layout.standing_still(action)] * KEPT_ROWS, maxlen=KEPT_ROWS)
        self._votes: list[Vote] = []
        self.open_tick = tick
        """The first tick whose row is not frozen."""

    @property
    def plan_end(self) -> int:
        """The first tick that no chunk covers."""
        return max((vote.end_tick for vote in self._votes), default=self.open_tick)

    def add(self, first_tick: int, chunk: Array) -> None:
        self._votes = [vote for vote in self._votes if vote.end_tick > self.open_tick] + [Vote(first_tick, chunk)]

    def drop_plan(self, tick: int) -> None:
        """Stand still from `tick` on. Rows that were only promised to the policy, and not yet sent, go too."""
        self._votes = []
        while self.open_tick > tick:
            self._frozen.pop()
            self.open_tick -= 1

    def rows(self, start: int, stop: int) -> Array:
        while self.open_tick < stop:
            self._frozen.append(self._decide(self.open_tick))
            self.open_tick += 1
        return np.array([self._frozen[tick - self.open_tick] for tick in range(start, stop)])

    def _decide(self, tick: int) -> Array:
        votes = [vote for vote in self._votes if vote.first_tick <= tick < vote.end_tick]
        if not votes:
            return self._layout.standing_still(self._frozen[-1])
        rows = np.array([vote.chunk[tick - vote.first_tick] for vote in votes], dtype=float)
        ages_s = np.array([tick - vote.first_tick for vote in votes]) / COMMAND_HZ
        # Rounded as the wire rounds, so that the prefix is exactly what the controller gets.
        return ensemble(rows, ages_s, self._decay_per_s).astype(np.float32).astype(float)
