"""Torque limits, as loads: 1 ∓ torque / limit."""

from collections.abc import Iterator
from typing import Any

from x2w_controller.motion.tables import Labels
from x2w_hw.profile import Profile
from x2w_proto.arrays import Indices


def torque_loads(profile: Profile, slots: Indices, labels: Labels) -> Iterator[dict[str, Any]]:
    for joint, slot in zip(profile.joints, slots, strict=True):
        label = labels.add(f"{joint.name} near its torque limit")
        for sign in (-1, 1):
            yield {"offset": 1.0, "slots": slot, "weights": (sign / joint.max_effort, 0, 0), "label": label}
