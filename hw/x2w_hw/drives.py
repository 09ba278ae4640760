"""The drives as the controller sees them, and the driver for the simulator's."""

from pathlib import Path
from typing import Protocol

from x2w_hw.profile import Profile
from x2w_proto.local_messages import DriveCommand, DriveState
from x2w_proto.local_socket import DRIVES, connect


class Drives(Protocol):
    """No call blocks or raises. Drives that are gone show as a state that grows old."""

    def read(self, state: DriveState) -> None:
        """Overwrite `state` with the newest measurement, if there is one."""

    def write(self, command: DriveCommand) -> None: ...

    def close(self) -> None: ...


class SimulatorDrives:
    def __init__(self, profile: Profile, run_dir: Path) -> None:
        self._peer = connect(run_dir, DRIVES, profile.layout.action_names)

    def read(self, state: DriveState) -> None:
        while self._peer.receive(state.buffer):
            pass

    def write(self, command: DriveCommand) -> None:
        self._peer.send(command.buffer)

    def close(self) -> None:
        self._peer.close()
