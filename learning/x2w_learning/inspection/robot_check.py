"""A profile's kinematics against a dataset's recorded hand poses."""

from collections.abc import Iterator

import numpy as np
import pinocchio as pin

from x2w_episodes.reader import Dataset
from x2w_hw.model import RobotModel
from x2w_hw.offset_fit import OffsetFit
from x2w_hw.pose_check import MAX_ANGLE_RAD, MAX_DISTANCE_M, PoseCheck
from x2w_proto.arrays import Array
from x2w_proto.errors import InputError
from x2w_runtime.dataset_fit import misplaced_name, require_same_widths

SAMPLED_EPISODES, SAMPLED_FRAMES = 20, 600


class RobotCheck:
    def __init__(self, robot: RobotModel, dataset: Dataset) -> None:
        require_same_widths(dataset, robot.profile)
        self._hands, self._misplaced = robot.profile.layout.hands, misplaced_name(dataset, robot.profile)
        self._skipped: list[str] = []
        indices, states = _spread(len(dataset), SAMPLED_EPISODES), []
        for index in indices:
            try:
                state = dataset.episode(index).state
                states.append(state[_spread(len(state), SAMPLED_FRAMES // len(indices))])
            except InputError as error:
                self._skipped.append(f"episode {index} was left out: {error}")
        if not states:
            raise InputError(f"{dataset.path} has no episode that can be read. `x2w data check` says why.")
        self._episodes, self.poses = len(states), PoseCheck(robot, np.concatenate(states))

    @property
    def problem(self) -> str:
        """Empty if the two agree."""
        problems = [self._misplaced] if self._misplaced else []
        if slips := self.poses.slips:
            problems.append(f"the recorded poses are explained if {', and then '.join(slip.text for slip in slips)}")
        elif not self.poses.agrees:
            problems.append(
                f"the poses differ by over {1000 * MAX_DISTANCE_M:g} mm or {np.degrees(MAX_ANGLE_RAD):.1f}°, and no "
                "flipped sign or swapped pair explains that. Compare the joints' zeros and units, the links' lengths, "
                "and the order of hands and of a quaternion's parts"
            )
        return "; ".join(problems)

    def lines(self) -> Iterator[str]:
        poses = self.poses
        yield from self._skipped
        yield f"compared {poses.frames} frames of {self._episodes} episode{'s' * (self._episodes > 1)}"
        if poses.on_trunk:
            yield "the poses are in a frame that moves with the trunk, and offsets are for the trunk's joints at 0"
        for hand, fit, corrected in zip(self._hands, poses.fits, poses.corrected, strict=True):
            yield f"{hand}: {_error(fit)}" + (f", and {_error(corrected)} once corrected" if poses.slips else "")
            if poses.agrees:
                yield f"  the base in the poses' frame: {_offset(fit.reference)}"
                yield f"  the recorded point in the hand's frame: {_offset(fit.tool)}"
        if poses.agrees:
            for reason, joints in poses.unchecked().items():
                yield f"not checked, since {reason}: {', '.join(joints)}"


def _spread(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _error(fit: OffsetFit) -> str:
    return f"{1000 * fit.distance_m:.2f} mm and {np.degrees(fit.angle_rad):.2f}° RMS"


def _offset(transform: Array) -> str:
    shift, turn = transform[:3, 3].round(3) + 0.0, pin.rpy.matrixToRpy(transform[:3, :3]).round(3) + 0.0
    if not (shift.any() or turn.any()):
        return "no offset"
    return f"xyz {' '.join(f'{part:g}' for part in shift)} m, rpy {' '.join(f'{part:g}' for part in turn)} rad"
