"""The real SDK against a chain of servos."""

import math
import time
from contextlib import closing

import pytest

from hw.operator.servo_chain import checksum
from hw.operator.wire import until
from x2w_hw.operator.leader.bus import BusError, ServoBus
from x2w_proto.errors import InputError


@pytest.fixture
def chain(rig):
    return rig.buses["large"]


@pytest.fixture
def connect(rig, stack, monkeypatch):
    monkeypatch.setattr("x2w_hw.operator.leader.bus.ATTEMPTS", 8)  # the chain shares a busy core
    return lambda: stack.enter_context(closing(ServoBus("large", rig.settings, rig.profile_path.parent)))


def energised(bus):
    bus.prepare()
    bus.energise()
    bus.require_energised(0)
    return bus


def test_chain_has_the_checksum_of_the_manuals_example():
    assert checksum(bytes.fromhex("fffffd0001030001")) == b"\x19\x4e"


def test_torque_comes_on_at_no_current_with_a_cap_and_a_watchdog_and_goes_off_at_the_end(connect, chain):
    chain.servos[1]["torque"], chain.servos[1]["watchdog"] = 1, -1  # as a host that died left it
    for _ in range(2):
        bus = energised(connect())
        for servo in chain.servos.values():
            assert [servo[name] for name in ("torque", "mode", "limit", "delay", "watchdog")] == [1, 0, 400, 0, 10]
            assert set(servo.currents_at_torque_on) == {0}
        writes = sum(servo.eeprom_writes for servo in chain.servos.values())
        bus.close()
        until(lambda: not any(servo["torque"] for servo in chain.servos.values()))
    connect().prepare()
    assert sum(servo.eeprom_writes for servo in chain.servos.values()) == writes


def test_negative_and_stuffed_values_arrive_and_a_garbled_reply_is_never_a_zero(connect, chain):
    bus = energised(connect())
    chain.servos[0].counts, chain.servos[1].counts, chain.servos[1].speed = -100, 0x7FD, -0.229 * math.tau / 60
    chain.replies_to_garble = 1
    motion = bus.motion()
    assert (motion[0], motion[1]) == ((-100, 0), (0x7FD, -1))
    bus.set_currents({3: -400})
    until(lambda: chain.servos[3]["current"] == -400)


def test_silent_servo_is_named_and_waited_for_without_spinning(connect, chain, monkeypatch):
    bus, waits = connect(), []
    chain.servos[0].is_silent = True
    monkeypatch.setattr(time, "monotonic", lambda clock=time.monotonic: waits.append(0) or clock())
    with pytest.raises(BusError, match=r'servo 0 \("right_shoulder_pitch"\) on the servo bus "large" does not answer'):
        bus.motion()
    assert len(waits) < 600


def test_alert_is_found_by_the_next_read_and_explained(connect, chain):
    bus = connect()
    chain.servos[5]["error"] = 0b100100
    with pytest.raises(BusError, match=r"servo 5 .* reports overheating and overload"):
        bus.motion()


def test_servo_that_rebooted_or_whose_watchdog_tripped_is_found_limp(connect, chain):
    bus = energised(connect())
    chain.servos[2].reboot()
    chain.servos[3]["watchdog"] = -1
    for servo, cause in ((2, "it restarted"), (3, "its watchdog tripped")):
        with pytest.raises(BusError, match=cause):
            bus.require_energised(servo)


def test_unplugged_taken_and_swapped_buses_are_named(connect, chain):
    bus = connect()
    with pytest.raises(InputError, match="Another program has it"):
        connect()
    chain.unplug()
    with pytest.raises(BusError, match='"large" was unplugged'):
        bus.motion()
    with pytest.raises(InputError, match="No such file"):
        connect()
    chain.plug().servos[0]["model"] = 1240
    with pytest.raises(BusError, match="is an XC330-M288, not an XM430-W350"):
        connect()
