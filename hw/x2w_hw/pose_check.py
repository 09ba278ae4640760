"""Forward kinematics against recorded hand poses, and the slip in a profile that would explain a mismatch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pinocchio as pin

from x2w_hw.links import carriers, placements
from x2w_hw.model import RobotModel
from x2w_hw.offset_fit import OffsetFit, fit_offsets, with_offsets
from x2w_proto.arrays import Array
from x2w_proto.errors import InputError
from x2w_proto.layout import POSE_PARTS

MAX_DISTANCE_M, MAX_ANGLE_RAD = 0.005, 0.02
EXACT_M = 5e-5
"""Less is rounding."""
CLEARLY = 3.0
"""How many times smaller or larger an error must be to count as different."""
HELPS = 0.8
"""The most of an error that one slip of several may leave."""
MAX_SLIPS = 4
STILL = 0.01  # rad
SEARCH_FRAMES = 60
UNIT_TOLERANCE = 0.05


@dataclass(frozen=True)
class Slip:
    """One joint whose sign is flipped, or several whose first half is swapped with the second."""

    columns: tuple[int, ...]
    text: str

    def undo(self, positions: Array) -> Array:
        undone, columns = positions.copy(), list(self.columns)
        undone[:, columns] = positions[:, np.roll(columns, len(columns) // 2)] * (-1 if len(columns) == 1 else 1)
        return undone


class PoseCheck:
    def __init__(self, robot: RobotModel, states: Array) -> None:
        self._robot, profile = robot, robot.profile
        self._joints, self._links = profile.layout.joints, [hand.frame for hand in profile.hands]
        if not profile.hands:
            raise InputError(f"{profile.path} has no hands, so there is no pose to compare. Add them under `hands`.")
        columns = [[profile.layout.state_names.index(f"{h.name}.{part}") for part in POSE_PARTS] for h in profile.hands]
        positions, poses = states[:, profile.layout.joint_columns].astype(float), states[:, columns].astype(float)
        lengths = np.linalg.norm(poses[..., 3:], axis=2)
        usable = np.isfinite(states).all(axis=1) & (np.abs(lengths - 1) < UNIT_TOLERANCE).all(axis=1)
        if not usable.any():
            raise InputError("no frame has finite values and a unit quaternion for each hand. Use another dataset.")
        poses = poses[usable]
        poses[..., 3:] /= lengths[usable, :, None]
        self._positions = positions[usable]
        self._recorded = np.array(
            [[pin.XYZQUATToSE3(pose).homogeneous for pose in hand] for hand in poses.swapaxes(0, 1)]
        )
        self.frames = len(self._positions)
        chains = np.array([carriers(robot, link) for link in self._links])
        self._moves_a_hand, self._trunk = chains.max(axis=0), chains.min(axis=0) & (len(chains) > 1)

        self.on_trunk = False
        """Whether the poses fit only in a frame that moves with the joints that all hands share."""
        self.slips: list[Slip] = []
        """That explain the error, if any do."""
        if self._trunk.any() and (error := self._error(self._positions)) > EXACT_M:
            self.on_trunk = True
            self.on_trunk = CLEARLY * self._error(self._positions) < error
        self.fits = self._fit(self._positions)
        """One for each hand."""
        self.corrected = self.fits
        """The same with the slips undone."""
        self._find_slips()

    @property
    def agrees(self) -> bool:
        return _within_tolerance(self.fits) and not self.slips

    def unchecked(self) -> dict[str, list[str]]:
        """The joints that could be wrong unseen, by reason. It holds only for a profile that agrees."""
        error, reasons = max(self._error(self._positions), EXACT_M), dict[str, list[str]]()
        for column, joint in enumerate(self._joints):
            if not self._moves_a_hand[column] or (self.on_trunk and self._trunk[column]):
                reasons.setdefault("they move no recorded pose", []).append(joint)
            elif np.ptp(self._positions[:, column]) < STILL:
                reasons.setdefault("the data never moves them", []).append(joint)
            elif self._error(Slip((column,), "").undo(self._positions)) < CLEARLY * error:
                reasons.setdefault("they move so little that the other sign fits too", []).append(joint)
        return reasons

    def _fit(self, positions: Array, every: int = 1) -> list[OffsetFit]:
        """With no offsets, where that is about as good: a short motion leaves them loose."""
        modelled = placements(self._robot, self._links, np.where(self._trunk & self.on_trunk, 0, positions[::every]))
        fits = []
        for pair in zip(modelled, self._recorded[:, ::every], strict=True):
            plain = with_offsets(pair[0], pair[1], np.eye(4), np.eye(4))
            fitted = plain if plain.error_m < EXACT_M else fit_offsets(*pair)
            fits.append(plain if HELPS * plain.error_m < fitted.error_m and _within_tolerance([plain]) else fitted)
        return fits

    def _error(self, positions: Array) -> float:
        return sum(fit.error_m for fit in self._fit(positions, max(1, self.frames // SEARCH_FRAMES)))

    def _find_slips(self) -> None:
        positions, slips = self._positions, list[Slip]()
        first = error = self._error(positions)
        while error > EXACT_M and len(slips) < MAX_SLIPS:
            errors = {slip: self._error(slip.undo(positions)) for slip in self._candidates()}
            best = min(errors, key=errors.__getitem__)
            if errors[best] > HELPS * error:
                break
            positions, error, slips = best.undo(positions), errors[best], [*slips, best]
        if CLEARLY * error < first and _within_tolerance(corrected := self._fit(positions)):
            self.slips, self.corrected = slips, corrected

    def _candidates(self) -> Iterator[Slip]:
        names, profile = self._joints, self._robot.profile
        for column in np.flatnonzero(self._moves_a_hand).tolist():
            yield Slip((column,), f'the sign of "{names[column]}" is flipped')
        for first, second in combinations(range(len(names)), 2):
            if self._moves_a_hand[[first, second]].any():
                yield Slip((first, second), f'"{names[first]}" and "{names[second]}" are swapped')
        for one, other in combinations(dict.fromkeys(joint.group for joint in profile.joints), 2):
            ones, others = profile.group_columns(one).tolist(), profile.group_columns(other).tolist()
            if len(ones) == len(others) > 1:
                yield Slip((*ones, *others), f'the groups "{one}" and "{other}" are swapped')


def _within_tolerance(fits: Sequence[OffsetFit]) -> bool:
    return all(fit.distance_m <= MAX_DISTANCE_M and fit.angle_rad <= MAX_ANGLE_RAD for fit in fits)
