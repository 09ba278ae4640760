"""The page's plots, as SVG."""

import io
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from x2w_learning.reporting.burden import Burden
from x2w_learning.reporting.findings import REJECTED, RoundFindings
from x2w_learning.reporting.markup import legible
from x2w_learning.reporting.progress_bins import BINS
from x2w_learning.reporting.survey import Survey

WIDTH_INCHES = 10
KIND_COLOURS = ("#0072b2", "#d55e00")
KIND_SPACING = 0.08
"""In rounds, so that one kind's interval doesn't hide the other's."""
MAX_MARKED_SUBTASKS, MAX_MARK_LENGTH = 12, 22
STYLE = rc_context(
    {
        "text.parse_math": False,
        "svg.fonttype": "none",  # the browser has fonts for every script
        "svg.hashsalt": "x2w",  # the same data give the same page
        "figure.constrained_layout.use": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.grid.axis": "y",
        "axes.axisbelow": True,
        "grid.color": "0.92",
        "legend.frameon": False,
    }
)


@STYLE
def success_plot(rounds: Sequence[RoundFindings]) -> bytes:
    figure = Figure(figsize=(WIDTH_INCHES, 3.2))
    axes = figure.subplots()
    for place, kind in enumerate(rounds[0].scores):
        scored = [(each, each.scores[kind].whole) for each in rounds if each.scores[kind].whole.trials]
        if not scored:
            continue
        colour, shift = KIND_COLOURS[place], (place - 0.5) * KIND_SPACING
        at, rates = np.array([(each.number + shift, score.rate) for each, score in scored]).T
        is_rejected = np.array([each.is_rejected for each, _ in scored])
        lows, highs = np.array([score.interval for _, score in scored]).T
        axes.vlines(at, lows, highs, color=colour, linewidth=1.2)
        axes.plot(at[~is_rejected], rates[~is_rejected], "o-", color=colour, label=kind, clip_on=False)
        axes.plot(at[is_rejected], rates[is_rejected], "o", color=colour, markerfacecolor="white", clip_on=False)
    if any(each.is_rejected for each in rounds):
        axes.plot([], [], "o", color="0.4", markerfacecolor="white", label=REJECTED)
    _over_rounds(axes, [each.number for each in rounds])
    axes.set(ylim=(0, 1.02), ylabel="success")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper")
    return _svg(figure)


@STYLE
def burden_plot(burdens: Mapping[int, Burden]) -> bytes:
    figure = Figure(figsize=(WIDTH_INCHES, 2.4))
    panels = {
        "takeovers per episode": [each.takeovers_per_episode for each in burdens.values()],
        "takeover seconds per episode": [each.seconds_per_episode for each in burdens.values()],
        "share of frames, %": [100 * each.share_of_frames for each in burdens.values()],
    }
    for axes, (title, values) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        axes.bar(list(burdens), values, 0.6, color=_round_colours(len(burdens)))
        axes.set_title(title, fontsize="medium")
        _over_rounds(axes, list(burdens))
    return _svg(figure)


@STYLE
def progress_plot(surveys: Mapping[int, Survey]) -> bytes:
    """The sub-tasks' ends are their means in the first round."""
    figure = Figure(figsize=(WIDTH_INCHES, 3.2))
    axes = figure.subplots()
    for (number, survey), colour in zip(surveys.items(), _round_colours(len(surveys)), strict=True):
        axes.plot((np.arange(BINS) + 0.5) / BINS, survey.bins.rates(), color=colour, lw=2, label=f"round {number}")
    subtasks = next(iter(surveys.values())).subtasks
    if 1 < len(subtasks) <= MAX_MARKED_SUBTASKS:
        for name, subtask in subtasks.items():
            end, mark = subtask.summed_ends / subtask.episodes, legible(name, MAX_MARK_LENGTH)
            axes.axvline(end, color="0.6", linewidth=0.8, linestyle=":")
            above = axes.get_xaxis_transform()
            axes.text(end - 0.004, 1, mark, transform=above, rotation=90, ha="right", va="top", color="0.35")
    axes.set(xlim=(0, 1), ylim=(0, None), xlabel="progress through the episode", ylabel="frames under takeover")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper", ncols=1 + len(surveys) // 13)
    return _svg(figure)


def _over_rounds(axes: Axes, numbers: Sequence[int]) -> None:
    axes.set(xlabel="round", xlim=(numbers[0] - 0.5, numbers[-1] + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _round_colours(count: int) -> list[tuple[float, float, float, float]]:
    """The newest is the darkest."""
    return [colormaps["viridis"](shade) for shade in np.linspace(0.15, 0.8, count)[::-1]]


def _svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # only its width is guessed
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()
