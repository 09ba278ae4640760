"""Our success against the amount of expert data and against rounds, each beside the papers' figures."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from x2w_runtime.report import wilson_interval

XR2_BY_HOURS = {30: 0.34, 120: 0.84, 160: 0.82}
XR2_BY_ROUND = (0.58, 0.74, 0.82, 0.93)
I3L_GAINS = {"corrections": 0.683, "demonstrations": 0.683 - 0.356}
"""Over its base policies after four rounds: the mean of eight tasks."""
OURS, THEIRS = "Ours: a small model in simulation", "XR-2 paper: 5B, on a real robot"
COLOURS = {"corrections": "#0072b2", "demonstrations": "#d55e00"}


def plot_sizes(rows, path):
    figure = Figure(figsize=(9, 3.3), layout="constrained")
    ours, theirs = figure.subplots(1, 2, sharey=True)
    sizes = [row["demonstrations"] for row in rows]
    _scores(ours, sizes, rows, COLOURS["demonstrations"])
    _label(ours, OURS, "scripted demonstrations", sizes, f"success on {rows[0]['episodes']} validation seeds")
    theirs.plot(*zip(*XR2_BY_HOURS.items(), strict=True), "o-", color=COLOURS["demonstrations"])
    _label(theirs, THEIRS, "hours of demonstrations", list(XR2_BY_HOURS))
    figure.savefig(path, dpi=100)


def plot_rounds(arms, path):
    figure = Figure(figsize=(11, 3.5), layout="constrained")
    ours, xr2, i3l = figure.subplots(1, 3, width_ratios=(3, 2, 2))
    for place, (name, rows) in enumerate(arms.items()):
        _scores(ours, np.arange(len(rows)) + 0.06 * (place - 0.5), rows, COLOURS[name], f"scripted {name}")
    _label(ours, OURS, "round", range(len(rows)), f"success on {rows[0]['episodes']} test seeds")
    ours.legend(loc="lower right", frameon=False)
    xr2.plot(XR2_BY_ROUND, "o-", color=COLOURS["corrections"])
    _label(xr2, THEIRS, "round", range(len(XR2_BY_ROUND)), "success")
    i3l.bar(list(I3L_GAINS), I3L_GAINS.values(), 0.6, color=[COLOURS[name] for name in I3L_GAINS])
    _label(i3l, "I3L paper: eight tasks, six real", "after four rounds", range(len(I3L_GAINS)), "gain over the base")
    figure.savefig(path, dpi=100)


def _scores(axes, at, rows, colour, label=None):
    """With 95% intervals. A round that was not promoted is hollow, and off the line."""
    rates = np.array([row["successes"] / row["episodes"] for row in rows])
    at, is_kept = np.array(at), np.array([row.get("promoted", True) for row in rows])
    intervals = np.transpose([wilson_interval(row["successes"], row["episodes"]) for row in rows])
    axes.vlines(at, *intervals, colour, alpha=0.5)
    axes.plot(at[is_kept], rates[is_kept], "o-", color=colour, label=label)
    axes.plot(at[~is_kept], rates[~is_kept], "o", color=colour, markerfacecolor="white")


def _label(axes, title, x_label, ticks, y_label=""):
    axes.set(xlabel=x_label, xticks=ticks, ylabel=y_label, ylim=(0, 1))
    axes.set_title(title, fontsize="medium")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
