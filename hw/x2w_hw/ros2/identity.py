"""Whether the peer on a profile's topics is our simulator, which alone may follow a profile with guesses."""

import time

from x2w_hw.profile import Profile
from x2w_hw.ros2.participant import Participant
from x2w_hw.ros2.settings import LOOPBACK
from x2w_hw.ros2.simulated import LABEL

DISCOVERY_S = 5.0
POLL_S = 0.02
CONTROLLER_LABEL = "controller"


def find_simulator(participant: Participant, profile: Profile) -> set[int]:
    """Its writers, if it is all that publishes the state and all that takes the commands. Otherwise none."""
    if participant.settings.interface != LOOPBACK:
        return set()
    deadline = time.monotonic() + DISCOVERY_S
    while time.monotonic() < deadline:
        publishers = [participant.publishers(entry.topic) for entry in profile.drives.state]
        peers = publishers + [participant.subscribers(entry.topic) for entry in profile.drives.command]
        # Another controller's watch for rivals reads the commands too, but drives nothing.
        labels = [{peer.label for peer in found} - {CONTROLLER_LABEL} for found in peers]
        if any(found - {LABEL} for found in labels):
            break
        if all(labels):
            return {writer.handle for found in publishers for writer in found}
        time.sleep(POLL_S)
    return set()
