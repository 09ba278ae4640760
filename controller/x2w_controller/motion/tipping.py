"""Tipping, as loads: the zero-moment point stays inside the polygon of the wheels, by a margin.

If the floor puts the force f and the moment m on the base, that point is (−m_y, m_x) / f_z. For an edge with the
outward normal n, at the distance d less the margin, d f_z + n_x m_y − n_y m_x ≥ 0 says the same and is linear.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from x2w_controller.motion.tables import Labels
from x2w_hw.profile import Profile
from x2w_proto.errors import InputError

FORCE_Z, MOMENT_X, MOMENT_Y = 2, 3, 4
SIDES = ("forwards", "to the left", "backwards", "to the right")


def tipping_loads(profile: Profile, weight_n: float, labels: Labels) -> Iterator[dict[str, Any]]:
    """Each is 1 where the robot's weight acts through the middle of its wheels."""
    if profile.base is None:
        return
    corners = np.array([wheel.position for wheel in profile.base.wheels])
    middle = corners.mean(axis=0)
    corners = corners[np.argsort(np.arctan2(*(corners - middle).T[::-1]))]
    for corner, (dx, dy) in zip(corners, np.roll(corners, -1, axis=0) - corners, strict=True):
        angle = np.arctan2(-dx, dy)
        normal = np.array([np.cos(angle), np.sin(angle)])
        distance = normal @ corner - profile.base.tipping_margin
        room = distance - normal @ middle
        if room <= 0:
            raise InputError(f"the tipping_margin of {profile.path} leaves no room between its wheels. Lower it.")
        yield {
            "slots": (FORCE_Z, MOMENT_X, MOMENT_Y),
            "weights": np.array([distance, -normal[1], normal[0]]) / (weight_n * room),
            "label": labels.add(f"near tipping {SIDES[round(angle / (np.pi / 2)) % 4]}"),
        }
