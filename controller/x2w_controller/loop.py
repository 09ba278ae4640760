"""The real-time shell around the controller. It never blocks on a peer, and prints nothing once it runs."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from x2w_controller.controller import Controller
from x2w_controller.real_time import enter_real_time
from x2w_hw.drives import SimulatorDrives
from x2w_hw.profile import Profile
from x2w_proto.clock import Metronome
from x2w_proto.lifetime import ExitRequest
from x2w_proto.local_messages import TICKS_PER_STATUS, ControllerStatus, Targets
from x2w_proto.local_socket import CONTROLLER, Listener
from x2w_proto.rates import CONTROL_HZ, CONTROL_PERIOD_S


def run_controller(profile: Profile, run_dir: Path, on_ready: Callable[[list[str]], None]) -> None:
    """Until a signal asks it to exit and the robot has braked. `on_ready` gets the privileges that are missing."""
    controller = Controller(profile)
    targets, status = Targets(profile.drive_count), ControllerStatus(profile.drive_count)
    with (
        closing(Listener(run_dir, CONTROLLER, profile.layout.action_names)) as listener,
        closing(SimulatorDrives(profile, run_dir)) as drives,
    ):
        exit_request = ExitRequest()
        on_ready(enter_real_time())
        metronome = Metronome(CONTROL_HZ)
        ticks = overruns = 0
        while not (exit_request.made and controller.at_rest):
            previous_beat = metronome.beat
            now = metronome.wait()
            woke_at = time.monotonic()
            if exit_request.made:
                controller.stop()
            drives.read(controller.measured)
            while listener.peer and listener.peer.receive(targets.buffer):
                controller.accept(targets)
            if controller.step(now):
                drives.write(controller.command)
            if ticks % TICKS_PER_STATUS == 0:
                listener.admit()
                if listener.peer:
                    controller.describe(status)
                    status.sent_at, status.ticks, status.overruns = now, ticks, overruns
                    listener.peer.send(status.buffer)
            ended_at = time.monotonic()
            status.tick_us[ticks % TICKS_PER_STATUS] = (ended_at - woke_at) * 1e6
            ticks += 1
            overruns += metronome.beat - previous_beat - 1 + (ended_at > now + CONTROL_PERIOD_S)
