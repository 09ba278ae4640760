"""The drives as the controller sees them, and the driver for the simulator's."""

from pathlib import Path
from typing import Protocol

from x2w_hw.profile import Profile
from x2w_proto.local_messages import DriveCommand, DriveState
from x2w_proto.local_socket import connect
from x2w_proto.run_folder import DRIVES


class Drives(Protocol):
    """No call blocks or raises. Drives that are gone show as a state that grows old."""

    simulated: bool
    """Only a peer that has identified itself as our simulator may follow a profile with guesses."""

    @property
    def problem(self) -> str:
        """The cause and its remedy while the drives are unheard, at fault or can't be commanded. Not for a tick."""
        ...

    def read(self, state: DriveState) -> None:
        """Overwrite `state` with the newest measurement, if there is one."""

    def write(self, command: DriveCommand) -> None: ...

    def close(self) -> None: ...


class SimulatorDrives:
    simulated = True

    def __init__(self, profile: Profile, run_dir: Path, *, read_only: bool = False) -> None:
        self._peer, self._read_only = connect(run_dir, DRIVES, profile.layout.action_names), read_only

    @property
    def problem(self) -> str:
        return "" if self._peer.connected else "the simulator has ended. Start `x2w sim` again, and then this"

    def read(self, state: DriveState) -> None:
        self._peer.receive_latest(state.buffer)

    def write(self, command: DriveCommand) -> None:
        if not self._read_only:
            self._peer.send(command.buffer)

    def close(self) -> None:
        self._peer.close()


def open_drives(profile: Profile, run_dir: Path, *, read_only: bool = False) -> Drives:
    """With `read_only`, nothing can reach the drives. Otherwise real ones refuse a profile that is unfit for them."""
    if profile.drives.kind == "simulator":
        return SimulatorDrives(profile, run_dir, read_only=read_only)
    from x2w_hw.ros2.drives import Ros2Drives  # needs the extra

    return Ros2Drives(profile, read_only=read_only)
