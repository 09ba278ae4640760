"""A JoyLo+ on pseudo-terminals, as `examples/joylo.toml` describes it, for the stand-in.

with closing(LeaderRig(folder)) as rig:
    ...  # open the leader of rig.profile_path, here or in another process
    touched_at = rig.touch()
    rig.let_go()
"""

import json
import math
import re
import time
from pathlib import Path

from x2w_hw.profile import STAND_IN, load_profile

from .servo_chain import Servo, ServoChain
from .wire import Wire

EXAMPLE = Path(__file__).parents[3] / "examples/joylo.toml"
IDLE, HAND, FIRMWARE_THRESHOLD = 720, 300, 195  # counts
LIGHTER = 0.02
"""The leader is the stand-in's own URDF, with this share of its masses."""


class TouchBoard(Wire):
    """I3L's firmware. The sensor tunes itself at each boot, so that what it feels then is its baseline."""

    def __init__(self, port):
        super().__init__(port)
        self.hand, self.error, self.is_silent, self.lines_at_once = 0, "", False, 1
        self.reboot()

    def plug(self):
        self.reboot()
        return super().plug()

    def reboot(self):
        with self.lock:
            self._sends_samples, self._absorbed = False, self.hand

    def feel(self, hand):
        """Returns when its line went on the wire, on the monotonic clock."""
        with self.lock:
            self.hand, self._absorbed, now = hand, min(self._absorbed, hand), time.monotonic()
            if self._thread:
                self.heard(b"")
            return now

    def heard(self, data):
        self._sends_samples |= b"C" in data
        signal = self.hand - self._absorbed
        mask = f"{0x800 * (signal > FIRMWARE_THRESHOLD):03X}"
        line = self.error or (f"C{IDLE - signal},{IDLE},{mask}" if self._sends_samples else f"T{mask}")
        if not self.is_silent:
            self.send(f"{line}\r\n".encode() * self.lines_at_once)


class LeaderRig:
    """It starts calibrated, in the robot's home pose. Its servos have mixed signs and zeros."""

    def __init__(self, folder, edit=str):
        urdf = STAND_IN.with_suffix(".urdf").read_text()
        (folder / STAND_IN.with_suffix(".urdf").name).write_text(urdf)
        light = re.sub(r'(?<=<mass value=")[^"]+', lambda mass: str(LIGHTER * float(mass[0])), urdf)
        (folder / "joylo.urdf").write_text(light)
        section = EXAMPLE.read_text().split("[operator.gamepad]\n")[0].replace("/dev/serial/by-id/", "")
        self.profile_path = folder / "robot.toml"
        self.profile_path.write_text(STAND_IN.read_text() + edit(section))
        self.profile = load_profile(self.profile_path)
        settings = self.settings = self.profile.operator.leader
        self.board = TouchBoard(folder / settings.touch_port)
        self.buses = {name: ServoChain(folder / bus.port, {}) for name, bus in settings.buses.items()}
        self.mountings, self.servos = [], []
        for place, (joint, number) in enumerate(settings.servos):
            zero, sign = 1024 * (place % 4), (-1, 1, 1)[place % 3]
            self.mountings.append({"joint": joint.name, "bus": joint.bus, "id": number, "zero": zero, "sign": sign})
            self.servos.append(self.buses[joint.bus].servos.setdefault(number, Servo(joint.model)))
        self.calibration_path = folder / settings.calibration
        calibration = {"format_version": 1, "touch": {"touch": 90, "release": 54}, "servos": self.mountings}
        self.calibration_path.write_text(json.dumps(calibration))
        self.place({joint.name: joint.home for joint in self.profile.joints})
        for wire in (self.board, *self.buses.values()):
            wire.plug()

    def touch(self):
        """A hand takes the arms, and keeps them where they are. Returns when the board said so."""
        for servo in self.servos:
            servo.is_held = True
        return self.board.feel(HAND)

    def let_go(self):
        for servo in self.servos:
            servo.is_held = False
        return self.board.feel(0)

    def place(self, angles):
        for each, servo in zip(self.mountings, self.servos, strict=True):
            if each["joint"] in angles:
                with self.buses[each["bus"]].lock:
                    servo.counts = (each["zero"] + each["sign"] * angles[each["joint"]] * 4096 / math.tau) % 4096

    def angle(self, joint):
        each, servo = next(pair for pair in zip(self.mountings, self.servos, strict=True) if pair[0]["joint"] == joint)
        return math.remainder(each["sign"] * (servo.counts - each["zero"]) * math.tau / 4096, math.tau)

    def close(self):
        for wire in (self.board, *self.buses.values()):
            wire.unplug()
