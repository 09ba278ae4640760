"""The controller's side of the flight recorder. A tick only copies one row; a process of its own writes the files."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

from x2w_controller.controller import Controller
from x2w_controller.flight.columns import LIMIT, MODE, REQUEST, SCALARS, TIME, tick_parts
from x2w_controller.flight.ring import SECONDS, Ring
from x2w_hw.profile import Profile
from x2w_proto.arrays import Array
from x2w_proto.compiled import bound, compiled
from x2w_proto.errors import InputError
from x2w_proto.modes import Cause, Mode, Request
from x2w_proto.rates import CONTROL_HZ


@compiled
def _write_row(
    ticks: Array,
    written: Array,
    measured: Array,
    targets: Array,
    command: Array,
    now: float,
    request: int,
    mode: int,
    limit: int,
) -> None:
    row, column = ticks[int(written[0]) % len(ticks)], SCALARS
    row[TIME], row[REQUEST], row[MODE], row[LIMIT] = now, request, mode, limit
    for part in (measured, targets, command):
        for index in range(len(part)):
            row[column + index] = part[index]
        column += len(part)
    written[0] += 1


class FlightRecorder:
    """If it is left by an exception, or never, the scribe writes a record of that too."""

    def __init__(self, profile: Profile, controller: Controller, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {folder}: {error.strerror}. Choose another --flight-dir.") from error
        self._controller, self._cause, self._ticks = controller, controller.states.cause, 0
        parts = tick_parts(controller)
        widths = SCALARS + sum(map(len, parts)), len(controller.snapshot())
        memory = os.memfd_create("x2w-flight")
        self._ring = Ring(memory, *widths)
        self._ring.ticks[:] = 0.0  # the first write to a shared page faults, even once it is locked
        self._ring.snapshots[:] = controller.snapshot()
        self._write_row = bound(_write_row, self._ring.ticks, self._ring.written, *parts, later=(0.0, 0, 0, 0))
        self._scribe = subprocess.Popen(
            [sys.executable, "-P", "-m", "x2w_controller.flight.scribe", folder, *map(str, (memory, *widths))],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[memory],
            process_group=0,  # it must outlast a Ctrl-C
        )
        os.close(memory)
        assert self._scribe.stdin is not None
        self._pipe = self._scribe.stdin
        # Latin-1 carries any bytes through JSON unchanged.
        urdf = profile.urdf_path.read_bytes().decode("latin-1")
        robot = {"profile": profile.model_dump(exclude_unset=True), "urdf": urdf, "limits": controller.motion.labels}
        self._pipe.write(json.dumps(robot).encode() + b"\n")
        self._pipe.flush()
        os.set_blocking(self._pipe.fileno(), False)

    def record(self, now: float, request: Request) -> None:
        """After each step."""
        controller = self._controller
        states = controller.states
        self._ticks += 1
        if self._ticks % CONTROL_HZ == 0:
            self._ring.snapshots[self._ticks // CONTROL_HZ % SECONDS] = controller.snapshot()
        self._write_row(now, request, states.mode, controller.motion.limit)
        if states.cause is not self._cause:
            self._cause = states.cause
            if states.mode is Mode.STOPPED or states.cause in (
                Cause.NO_COMMAND,
                Cause.PARK_BLOCKED,
                Cause.START_BLOCKED,
            ):
                self._tell(say=f"{states.mode.name.lower()}: {controller.cause}", save_at=self._ticks)

    def say(self, text: str) -> None:
        """Have the scribe print it, since a terminal can block."""
        self._tell(say=text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            self._tell(done=True)
        self._pipe.close()
        self._scribe.wait()

    def _tell(self, **message: object) -> None:
        with suppress(OSError):  # a scribe that is gone or behind must not stop the robot's control
            os.write(self._pipe.fileno(), json.dumps(message).encode() + b"\n")
