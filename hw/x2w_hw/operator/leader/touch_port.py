"""The touch board's serial port, and what the leader's ports share."""

import errno
import os
import termios
from pathlib import Path

import serial

from x2w_hw.operator.leader.touch import NORMAL
from x2w_proto.errors import InputError

BAUD = 115_200
SEND_SAMPLES = b"C"
BOOT_S = 3.0
"""Opening its port can reboot the board."""
POLL_S = 0.01
READ_BYTES = 4096
MAX_READS = 32
"""A call. They empty the kernel's buffers, and yet a port that floods cannot hold up the command loop."""
MAX_LINE_BYTES = 64
PORT_ERRORS = (OSError, termios.error)
"""pyserial's own are OSErrors, but it lets termios' through when a port vanishes."""
REMEDIES = {
    errno.EACCES: "Add this user to the group dialout",
    errno.EAGAIN: "Another program has it: end that one",
}


def cannot_open(what: str, port: Path, error: Exception) -> InputError:
    number = getattr(error, "errno", None) or 0
    remedy = REMEDIES.get(number, "Check its cable, and its port in [operator.leader]")
    return InputError(f"cannot open {what} at {port}: {os.strerror(number) if number else error}. {remedy}.")


class TouchPort:
    def __init__(self, port: Path) -> None:
        try:
            self._serial = serial.Serial(str(port), BAUD, timeout=0, exclusive=True)
        except PORT_ERRORS as error:
            raise cannot_open("the touch board", port, error) from error
        self._rest = b""

    def lines(self) -> list[bytes]:
        """Those that have arrived. It never waits, and raises OSError once the board is unplugged."""
        text = self._rest
        for _ in range(MAX_READS):
            if not (more := self._serial.read(READ_BYTES)):
                break
            text += more
        *lines, rest = text.replace(b"\r", b"").split(b"\n")
        self._rest = rest[-MAX_LINE_BYTES:]
        # It is asked only in answer to a normal line, so no reboot can pass without one being seen.
        if lines and NORMAL.fullmatch(lines[-1]):
            os.write(self._serial.fileno(), SEND_SAMPLES)  # pyserial's write spins while the port is full
        return lines

    def close(self) -> None:
        self._serial.close()
