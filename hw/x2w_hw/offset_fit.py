"""The two constant offsets that best explain recorded poses: recorded ≈ reference · modelled · tool."""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from x2w_proto.arrays import Array

LEVER_M = 0.25
"""At which a turn weighs as much as a shift."""
ITERATIONS = 25
DAMPING = 1e-6
"""For each frame. It leaves alone the directions that the motion doesn't fix."""
CONVERGED = 0.999
GENERATORS = np.array([pin.Motion(twist).homogeneous for twist in np.eye(6)])
WEIGHTS = np.array([*[LEVER_M / np.sqrt(2)] * 3, 1.0])
"""For a transform's columns. Two rotations that are a small angle apart differ by √2 times that."""


@dataclass(frozen=True)
class OffsetFit:
    reference: Array
    """The robot's base in the recorded poses' frame, as 4 × 4."""
    tool: Array
    """The recorded point in the hand's frame."""
    distance_m: float
    angle_rad: float
    """What is left, as root mean squares."""

    @property
    def error_m(self) -> float:
        return float(np.hypot(self.distance_m, LEVER_M * self.angle_rad))


def with_offsets(modelled: Array, recorded: Array, reference: Array, tool: Array) -> OffsetFit:
    difference = reference @ modelled @ tool - recorded
    distance, chord = (np.sqrt(np.sum(part**2) / len(part)) for part in (difference[:, :3, 3], difference[:, :3, :3]))
    return OffsetFit(reference, tool, float(distance), float(2 * np.arcsin(min(chord / np.sqrt(8), 1.0))))


def fit_offsets(modelled: Array, recorded: Array) -> OffsetFit:
    """Gauss-Newton, from the best of three guesses. Both arguments are frames × 4 × 4."""
    same = np.eye(4)
    guesses = [
        (same, np.linalg.inv(modelled[0]) @ recorded[0]),
        (recorded[0] @ np.linalg.inv(modelled[0]), same),
        _from_rotations(modelled, recorded),
    ]
    best = min((_improved(modelled, recorded, *guess) for guess in guesses), key=lambda fit: fit.error_m)
    for _ in range(ITERATIONS):
        earlier, step = best, _improved(modelled, recorded, best.reference, best.tool)
        best = min(earlier, step, key=lambda fit: fit.error_m)
        if step.error_m >= CONVERGED * earlier.error_m:
            break
    return best


def _improved(modelled: Array, recorded: Array, reference: Array, tool: Array) -> OffsetFit:
    predicted = reference @ modelled @ tool
    slopes = np.concatenate([GENERATORS[:, None] @ predicted, predicted @ GENERATORS[:, None]])
    jacobian, residual = (slopes * WEIGHTS).reshape(len(slopes), -1), ((recorded - predicted) * WEIGHTS).ravel()
    step = np.linalg.solve(jacobian @ jacobian.T + DAMPING * len(modelled) * np.eye(len(slopes)), jacobian @ residual)
    before, after = (pin.exp6(twist).homogeneous for twist in np.split(step, 2))
    return with_offsets(modelled, recorded, before @ reference, tool @ after)


def _from_rotations(modelled: Array, recorded: Array) -> tuple[Array, Array]:
    """The rotations alone have a closed form: the leading singular vectors of the summed Kronecker products."""
    products = np.einsum("nij,nkl->ikjl", recorded[:, :3, :3], modelled[:, :3, :3]).reshape(9, 9)
    left, _, right = np.linalg.svd(products)
    reference, tool = np.eye(4), np.eye(4)
    reference[:3, :3], tool[:3, :3] = (_nearest_rotation(each) for each in (left[:, 0], right[0]))
    tool[:3, :3] = tool[:3, :3].T.copy()
    reference[:3, 3] = (recorded - reference @ modelled @ tool)[:, :3, 3].mean(axis=0)
    return reference, tool


def _nearest_rotation(values: Array) -> Array:
    """A singular vector's sign is arbitrary."""
    left, _, right = np.linalg.svd(values.reshape(3, 3))
    return left @ right * np.linalg.det(left @ right)
