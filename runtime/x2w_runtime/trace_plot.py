"""Draws a run: its chunks and commands, and where each millisecond went between capture and motion."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from x2w_proto.arrays import Array
from x2w_proto.errors import InputError, X2WError
from x2w_proto.layout import VELOCITY
from x2w_runtime.trace import ARRIVED, CAPTURED, FIRST_ROW, FIRST_VOTE, PREPARED, SENT, SERVER_S, Trace

SHOWN_ACTIONS = 4
STATE_COLOURS = {"waiting": "0.6", "starting": "0.85", "holding": "tab:red", "degraded": "tab:orange"}
STATE_COLOURS |= {"operator": "tab:green"}


def stages_ms(trace: Trace) -> dict[str, Array]:
    """For each chunk. They add up to the time from its images' capture to the first command that it has a say in."""
    at = 1000 * trace.requests.T
    return {
        "frame waits for a request": at[SENT] - at[CAPTURED],
        "preparing the request": at[PREPARED] - at[SENT],
        "network": at[ARRIVED] - at[PREPARED] - at[SERVER_S],
        "server": at[SERVER_S],
        "frozen rows play out": at[FIRST_VOTE] - at[ARRIVED],
    }


def _draw_action(axes: Axes, trace: Trace, column: int) -> None:
    name, start = str(trace.action_names[column]), trace.times[0]
    lines = []
    for request, chunk in zip(trace.requests, trace.chunks, strict=True):
        times = request[FIRST_ROW] + trace.row_period_s * np.arange(len(chunk))
        lines.append(np.column_stack([times - start, chunk[:, column]])[times > request[FIRST_VOTE] - 1e-6])
    axes.add_collection(LineCollection(lines, array=np.arange(len(lines)) % 10, cmap="tab10", linewidths=0.5))
    axes.plot([], color="tab:blue", linewidth=0.5, label="chunks, where they vote")
    axes.plot(trace.times - start, trace.commands[:, column], "k", linewidth=1.6, label="command")
    measured = trace.measured[:, int(name.endswith(VELOCITY)), column]
    axes.plot(trace.times - start, measured, "--", color="0.5", linewidth=1, label="measurement")
    for state in filter(trace.states.__contains__, STATE_COLOURS):
        band: dict[str, Any] = {"color": STATE_COLOURS[state], "alpha": 0.25, "linewidth": 0, "label": state}
        axes.fill_between(
            trace.times - start, 0, 1, trace.states == state, transform=axes.get_xaxis_transform(), **band
        )
    axes.set_ylabel(name.replace(".", "\n"), rotation=0, ha="right")


def plot(trace: Trace, actions: Sequence[str], path: Path) -> None:
    """With no `actions`, those that moved most."""
    if not len(trace.requests):
        raise InputError("the run used no chunk, so there is nothing to draw.")
    names = [name.rpartition(".")[0] for name in trace.action_names.tolist()]
    if unknown := [name for name in actions if name not in names]:
        raise InputError(f'the run has no joint or wheel "{unknown[0]}". It has: {", ".join(names)}.')
    shown = [names.index(name) for name in actions] or np.argsort(-np.ptp(trace.commands, axis=0))[
        :SHOWN_ACTIONS
    ].tolist()
    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(12, 1.8 * len(shown) + 3), layout="constrained")
        *panels, timing = figure.subplots(len(shown) + 1, sharex=True, height_ratios=[1] * len(shown) + [1.5])
        for axes, column in zip(panels, shown, strict=True):
            _draw_action(axes, trace, column)
        panels[0].legend(ncols=7, fontsize=8, loc="lower left", bbox_to_anchor=(0, 1))
        below = np.zeros(len(trace.requests))
        for stage, each_ms in stages_ms(trace).items():
            label = f"{stage}: {np.median(each_ms):.1f}"
            timing.bar(trace.requests[:, SENT] - trace.times[0], each_ms, 0.08, below, label=label)
            below = below + each_ms
        timing.legend(ncols=5, fontsize=8, loc="lower left", bbox_to_anchor=(0, 1), title="median ms")
        timing.set(xlabel="seconds", ylabel="ms from capture to motion", xlim=(0, np.ptp(trace.times) + 0.1))
        try:
            figure.savefig(path, dpi=100)
        except (OSError, ValueError) as error:
            raise X2WError(f"cannot write the picture {path}: {error}.") from error
