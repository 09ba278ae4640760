"""Dynamixel X servos that speak protocol 2.0, written from ROBOTIS' manual. Time passes with each goal, by 10 ms."""

import math

from .wire import Wire

HEADER = b"\xff\xff\xfd\x00"
READ, WRITE, STATUS, SYNC_READ, SYNC_WRITE = 0x02, 0x03, 0x55, 0x82, 0x83
RANGE_ERROR, ACCESS_ERROR, ALERT = 4, 7, 0x80
MODELS = {"XL330-M288": (1200, 1750, 2827), "XC330-M288": (1240, 1800, 1090.9), "XM430-W350": (1020, 1193, 208.5)}
"""Its number, its largest current, and its units of current for one N m."""
ENTRIES = {"model": (0, 2), "delay": (9, 1), "mode": (11, 1), "limit": (38, 2), "torque": (64, 1), "error": (70, 1)}
ENTRIES |= {"watchdog": (98, 1), "current": (102, 2), "velocity": (128, 4), "position": (132, 4)}
NAMES = {address: name for name, (address, _) in ENTRIES.items()}
STEP_S, INERTIA, FRICTION = 0.01, 0.005, 0.05  # s, kg m², N m s/rad


def _crc_of_byte(byte):
    crc = byte << 8
    for _ in range(8):
        crc = (crc << 1 ^ (0x8005 if crc & 0x8000 else 0)) & 0xFFFF
    return crc


CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def checksum(data):
    crc = 0
    for byte in data:
        crc = (crc << 8 ^ CRC_TABLE[crc >> 8 ^ byte]) & 0xFFFF
    return crc.to_bytes(2, "little")


class Servo:
    def __init__(self, model, counts=2048):
        self.table, self.counts, self.speed = bytearray(256), float(counts), 0.0
        self["model"], self._max_current, self.units_per_nm = MODELS[model]
        self["delay"], self["mode"], self["limit"] = 250, 3, self._max_current
        self.is_silent = self.is_held = False
        self.eeprom_writes, self.currents_at_torque_on = 0, []
        self.reboot()

    def __getitem__(self, name):
        address, size = ENTRIES[name]
        return int.from_bytes(self.table[address : address + size], "little", signed=name != "delay")

    def __setitem__(self, name, value):
        address, size = ENTRIES[name]
        self.table[address : address + size] = value.to_bytes(size, "little", signed=value < 0)

    def reboot(self):
        self["torque"] = self["error"] = self["watchdog"] = 0
        self["current"], self.counts = self["limit"], self.counts % 4096

    def read(self, address, size):
        self["position"], self["velocity"] = round(self.counts), round(self.speed * 60 / math.tau / 0.229)
        return bytes(self.table[address : address + size])

    def write(self, address, data):
        name, value = NAMES[address], int.from_bytes(data, "little", signed=True)
        assert len(data) == ENTRIES[name][1]
        if address < 64 and self["torque"]:
            return ACCESS_ERROR
        is_refused = name == "current" and (abs(value) > self["limit"] or self["watchdog"] == -1)
        if is_refused or (name == "limit" and value > self._max_current):
            return RANGE_ERROR
        self[name] = 0 if name == "torque" and self["error"] else value
        self.eeprom_writes += address < 64
        if name == "mode":
            self["current"] = self["limit"]
        if name == "torque" and value:
            self.currents_at_torque_on.append(self["current"])
        return 0

    @property
    def newton_metres(self):
        is_on = self["torque"] and self["mode"] == 0 and self["watchdog"] != -1
        return self["current"] / self.units_per_nm if is_on else 0.0

    def advance(self):
        self.speed += STEP_S * (self.newton_metres - FRICTION * self.speed) / INERTIA
        self.speed *= not self.is_held
        self.counts += self.speed * STEP_S * 4096 / math.tau


class ServoChain(Wire):
    def __init__(self, port, servos):
        super().__init__(port)
        self.servos, self.steps, self.replies_to_garble, self._received = servos, 0, 0, b""

    def heard(self, data):
        self._received += data
        while len(self._received) >= (end := 7 + int.from_bytes(self._received[5:7], "little")):
            packet, self._received = self._received[:end], self._received[end:]
            assert packet.startswith(HEADER) and packet[-2:] == checksum(packet[:-2])
            self._obey(packet[4], packet[7], packet[8:-2])

    def _obey(self, to, instruction, parameters):
        address, size = int.from_bytes(parameters[:2], "little"), int.from_bytes(parameters[2:4], "little")
        present = {number: servo for number, servo in self.servos.items() if not servo.is_silent}
        if instruction == SYNC_WRITE:
            for at in range(4, len(parameters), size + 1):
                if parameters[at] in present:
                    present[parameters[at]].write(address, parameters[at + 1 : at + 1 + size])
            if NAMES[address] == "current":
                self.steps += 1
                for servo in self.servos.values():
                    servo.advance()
        elif instruction == SYNC_READ:
            replies = b""
            for number in parameters[4:]:
                if number not in present:  # each waits for the one before it
                    break
                replies += self._status(number, 0, present[number].read(address, size))
            self.send(replies)
        elif to in present and instruction == READ:
            self.send(self._status(to, 0, present[to].read(address, size)))
        elif to in present and instruction == WRITE:
            self.send(self._status(to, present[to].write(address, parameters[2:]), b""))

    def _status(self, number, error, data):
        body = bytes([STATUS, error | (ALERT if self.servos[number]["error"] else 0)]) + data
        body = body.replace(b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")
        packet = HEADER + bytes([number]) + (len(body) + 2).to_bytes(2, "little") + body
        if self.replies_to_garble:
            self.replies_to_garble -= 1
            return packet + checksum(packet + b"!")
        return packet + checksum(packet)
