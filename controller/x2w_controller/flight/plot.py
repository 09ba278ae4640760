"""Draws a flight record: target, command and measurement of some drives, above the modes and the active limits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from x2w_controller.flight.replay import Replay
from x2w_proto.errors import InputError, X2WError
from x2w_proto.local_messages import POSITION, VELOCITY
from x2w_proto.modes import Mode

SHOWN_DRIVES, SHOWN_LIMITS = 5, 12


def _curves(replay: Replay, drive: int) -> list[np.ndarray]:
    row = POSITION if drive < len(replay.profile.joints) else VELOCITY
    target = np.where(replay.modes == Mode.RUNNING, replay.targets[:, drive], np.nan)
    armed = replay.commanded.any(axis=(1, 2))
    return [target, *(np.where(armed, each[:, row, drive], np.nan) for each in (replay.commanded, replay.measured))]


def _disagreement(replay: Replay, drive: int) -> float:
    target, command, measured = _curves(replay, drive)
    gaps = np.nan_to_num([target - command, measured - command], posinf=0, neginf=0)
    return float(np.abs(gaps).max())


def _draw_limits(axes: Axes, replay: Replay) -> None:
    numbers, counts = np.unique(replay.limits[replay.limits > 0], return_counts=True)
    lanes = [(Mode(int(mode)).name.lower(), replay.modes == mode, "0.5") for mode in np.unique(replay.modes)]
    for number in numbers[np.argsort(-counts)][:SHOWN_LIMITS]:
        lanes.append((replay.record.robot["limits"][int(number)], replay.limits == number, "tab:red"))
    for lane, (_, active, colour) in enumerate(lanes):
        axes.vlines(replay.times_s[active], lane - 0.35, lane + 0.35, colour, linewidth=0.6)
    axes.set_yticks(range(len(lanes)), [name for name, _, _ in lanes], fontsize=8)
    axes.set(ylim=(len(lanes) - 0.5, -0.5), xlabel="seconds before the record's end")


def plot(replay: Replay, drives: Sequence[str], path: Path) -> None:
    """With no `drives`, those whose three curves part the most."""
    layout = replay.profile.layout
    names = (*layout.joints, *layout.wheels)
    if unknown := [name for name in drives if name not in names]:
        raise InputError(f'the record has no joint or wheel "{unknown[0]}". It has: {", ".join(names)}.')
    shown = [names.index(name) for name in drives]
    shown = shown or sorted(range(len(names)), key=lambda drive: -_disagreement(replay, drive))[:SHOWN_DRIVES]
    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(12, 1.6 * len(shown) + 3.5), layout="constrained")
        *panels, limits = figure.subplots(len(shown) + 1, sharex=True, height_ratios=[1] * len(shown) + [2])
        for axes, drive in zip(panels, shown, strict=True):
            target, command, measured = _curves(replay, drive)
            axes.plot(replay.times_s, command, linewidth=2.2, label="command")
            axes.plot(replay.times_s, measured, linewidth=1, label="measurement")
            # An absurd target must not flatten the other two.
            low, high = axes.get_ylim()
            axes.plot(replay.times_s, target.clip(low - 2, high + 2), "k:", linewidth=1, label="target")
            axes.set_ylabel(names[drive] + ("" if drive < len(layout.joints) else " (rad/s)"), rotation=0, ha="right")
        panels[0].legend(ncols=3, fontsize=8)
        _draw_limits(limits, replay)
        figure.suptitle(f"{replay.profile.name}, {replay.record.reason}")
        try:
            figure.savefig(path, dpi=100)
        except (OSError, ValueError) as error:
            raise X2WError(f"cannot write the picture {path}: {error}.") from error
