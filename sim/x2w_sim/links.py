"""How the controller and the runtime reach the simulator's drives and cameras."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Protocol

from x2w_hw.cameras import camera_signature, pack_frames
from x2w_hw.profile import Profile
from x2w_proto.arrays import Image
from x2w_proto.local_messages import DriveCommand, DriveState
from x2w_proto.local_socket import Listener
from x2w_proto.run_folder import CAMERAS, DRIVES


class Link(Protocol):
    """No call blocks."""

    def receive(self, command: DriveCommand) -> bool:
        """Overwrite `command` with the oldest that is waiting, if there is one."""
        ...

    def send_state(self, state: DriveState) -> None: ...

    def admit(self) -> bool:
        """Once a frame. Whether anybody wants the images."""
        ...

    def send_images(self, images: Mapping[str, Image], captured_at: float) -> None: ...

    def close(self) -> None: ...


class SocketLink:
    def __init__(self, profile: Profile, run_dir: Path) -> None:
        with ExitStack() as stack:
            self._drives = stack.enter_context(closing(Listener(run_dir, DRIVES, profile.layout.action_names)))
            self._cameras = stack.enter_context(closing(Listener(run_dir, CAMERAS, camera_signature(profile))))
            self._listeners = stack.pop_all()

    def receive(self, command: DriveCommand) -> bool:
        return self._drives.peer is not None and self._drives.peer.receive(command.buffer)

    def send_state(self, state: DriveState) -> None:
        if self._drives.peer:
            self._drives.peer.send(state.buffer)

    def admit(self) -> bool:
        self._drives.admit()
        self._cameras.admit()
        return self._cameras.peer is not None

    def send_images(self, images: Mapping[str, Image], captured_at: float) -> None:
        if self._cameras.peer:
            self._cameras.peer.send_large(pack_frames(images, captured_at))

    def close(self) -> None:
        self._listeners.close()
