import math
import tomllib

import pytest
from pydantic import ValidationError

from hw.operator.pads import STICKS, record
from hw.operator.rig import EXAMPLE
from hw.operator.runtime_bench import Attended
from hw.operator.wire import until
from x2w_hw.operator.device import Button, Motion, Reading
from x2w_hw.operator.gamepad.settings import GamepadSettings
from x2w_hw.operator.joylo import JoyLo
from x2w_hw.operator.settings import OperatorSettings
from x2w_proto.errors import InputError

FULL = 32767


def with_pad(profile, **settings):
    return profile.model_copy(update={"operator": OperatorSettings(gamepad=settings)})


class Player:
    def __init__(self, pad, device):
        self.pad, self.device, self.now = pad, device, 0.0
        self.read()
        self.read(0.5)

    def read(self, after_s=0.03):
        self.now += after_s
        return self.device.read(self.now)

    def move(self, **values):
        self.pad.report(**values)
        return self.read().motion

    def tap(self, key, after_s=0.03):
        self.pad.report(**{key: 1})
        self.pad.report(**{key: 0})
        return self.read(after_s).presses


@pytest.fixture
def player(pads, opened, profile):
    pads.add("Keyboard", {}, ["KEY_A"])
    return Player(pads.add(), opened(profile, "gamepad"))


def test_sticks_drive_the_base_beyond_a_dead_zone_and_triggers_work_the_grippers(player):
    assert player.move(ABS_Y=-4000) == Motion()
    rates = player.move(ABS_Y=-FULL, ABS_RX=round(0.575 * FULL), ABS_HAT0Y=-1).rates
    assert rates == pytest.approx({"forward": 1, "turn": -0.5, "lean": 1}, abs=1e-3)
    assert player.move(ABS_Z=255, BTN_TR=1).grip_rates == {"left_hand": 1, "right_hand": -1}


def test_change_of_part_waits_for_the_sticks_to_be_centred(player):
    player.move(ABS_Y=-FULL)
    player.tap("BTN_THUMBR")
    assert player.read().motion == Motion()
    player.move(ABS_Y=0)
    assert player.move(ABS_RY=-FULL) == Motion(hand_rates={"right_hand": (0, 0, 1, 0, 0, 0)})
    player.move(ABS_RY=0)
    player.tap("BTN_MODE")
    assert player.move(ABS_RY=-FULL) == Motion(rates={"look_up": 1})
    player.move(ABS_RY=0)
    player.tap("BTN_MODE")
    assert player.move(ABS_RY=-FULL) == Motion(rates={"rise": 1})


def test_every_button_can_be_pressed_and_shift_moves_nothing(player):
    presses = [player.tap(f"BTN_{key}") for key in ("EAST", "WEST", "SOUTH", "NORTH", "START")]
    assert presses == [("stop",), ("hold",), ("take_over",), ("release",), ("go",)]
    assert player.move(BTN_SELECT=1, ABS_X=FULL) == Motion()
    keys = ("EAST", "SOUTH", "WEST", "NORTH", "START", "TR", "TR2", "MODE", "THUMBR", "THUMBR")
    shifted = [button for key in keys for button in player.tap(f"BTN_{key}")]
    assert shifted == ["stop", "success", "failure", "save", "clear", "next", "retry", "home", "discard"]
    assert player.move(BTN_SELECT=0) == Motion()


def test_discard_needs_a_second_press_soon_and_with_nothing_between(player):
    player.move(BTN_SELECT=1)
    assert player.tap("BTN_THUMBR") == ()
    for _ in range(3):
        player.read(0.7)
    assert [player.tap(f"BTN_{key}") for key in ("THUMBR", "TR", "THUMBR", "THUMBR")] == [
        (),
        ("next",),
        (),
        ("discard",),
    ]


def test_press_that_waited_through_a_stall_can_only_halt(player):
    assert (player.tap("BTN_START", after_s=5), player.tap("BTN_EAST", after_s=5)) == ((), ("stop",))


@pytest.mark.parametrize("is_known_at_once", [True, False])
def test_stick_and_button_that_are_down_at_connection_do_nothing(pads, opened, profile, is_known_at_once):
    pad, down = pads.add(), {"ABS_Y": FULL, "BTN_START": 1}
    pad.values |= down if is_known_at_once else {}
    device = opened(profile, "gamepad")
    device.read(0.0)
    pad.report(**down)
    assert [device.read(now) for now in (0.1, 0.5, 1.0)] == [Reading(0.1), Reading(0.5), Reading(1.0)]
    pad.report(ABS_Y=0)
    pad.report(ABS_Y=FULL)
    assert device.read(1.1).motion.rates == {"forward": -1}


def test_after_dropped_events_the_state_is_asked_for_and_only_a_halt_counts(player):
    player.move(ABS_Y=-FULL)
    player.pad.values |= {"ABS_Y": 0, "BTN_START": 1, "BTN_WEST": 1}
    player.pad.deliver(record("SYN_DROPPED"), record("ABS_X", FULL))
    assert player.read().motion.rates == {"forward": 1}
    player.pad.deliver(record("BTN_SOUTH", 1), record("SYN_REPORT"))
    assert player.read() == Reading(player.now, presses=(Button.HOLD,))


def test_quiet_pad_is_alive_an_unplugged_one_is_lost_and_only_that_one_is_taken_back(player, pads):
    assert player.read(3600) == Reading(player.now)
    player.move(ABS_Y=FULL)
    player.pad.unplug()
    assert player.read() == Reading(-math.inf, problem='the gamepad "Pad" was disconnected.')
    pads.add("Stranger")
    until(lambda: 'the gamepad "Pad" is not there' in player.read().problem)
    player.pad.plug()
    until(lambda: not player.read().problem)
    assert player.read(0.5) == Reading(player.now)


def test_two_joy_cons_are_one_pad_and_either_can_be_lost(pads, opened, profile):
    names = tomllib.loads(EXAMPLE.read_text())["operator"]["gamepad"]["devices"]
    left = pads.add(names[0], {axis: STICKS[axis] for axis in ("ABS_X", "ABS_Y")}, ["BTN_TL"])
    right = pads.add(names[1], {axis: STICKS[axis] for axis in ("ABS_RX", "ABS_RY")})
    player = Player(right, opened(with_pad(profile, devices=names), "gamepad"))
    left.report(ABS_X=-FULL)
    assert player.move(ABS_RX=FULL).rates == {"left": 1, "turn": -1}
    left.unplug()
    assert player.tap("BTN_EAST") == ("stop",) and player.read().heard_at == -math.inf


def test_older_pad_works_by_its_path_and_own_mapping(pads, opened, profile):
    pad = pads.add(axes={"ABS_Z": (0, 255)}, keys=["BTN_TRIGGER"])
    pad.values["ABS_Z"] = 128
    mapping = {"triggers": [], "grips": {}, "base": {"turn": ["-ABS_Z"]}, "buttons": {"stop": ["BTN_TRIGGER"]}}
    player = Player(pad, opened(with_pad(profile, devices=[str(pad.port)], **mapping), "gamepad"))
    assert player.move(ABS_Z=0) == Motion(rates={"turn": 1}) and player.tap("BTN_TRIGGER") == ("stop",)


def test_missing_ambiguous_or_misnamed_pad_is_explained(pads, opened, profile):
    with pytest.raises(InputError, match="no gamepad is there"):
        opened(profile, "gamepad")
    pads.add("One"), pads.add("Two")
    cases = [({}, "2 gamepads"), ({"devices": ["Three"]}, "Found only: "), ({"shift": ["BTN_NO"]}, "BTN_NO, which")]
    for settings, message in cases:
        with pytest.raises(InputError, match=message):
            opened(with_pad(profile, **settings), "gamepad")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"buttons": {"go": ["BTN_START"]}}, "needs a control for stop"),
        ({"shifted_buttons": {"save": ["BTN_EAST"]}}, "BTN_EAST has 2 meanings"),
        ({"hand": {"forward": ["ABS_X"]}}, 'hand has no axis "forward"'),
    ],
)
def test_unsafe_mapping_is_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        GamepadSettings(**settings)


def test_pad_unplugged_while_it_drives_the_base_holds_the_robot(pads, opened, robot):
    pad, bench = pads.add(), Attended(robot, opened(robot.profile, "gamepad"))
    bench.tick_until(lambda: pad.report(BTN_SOUTH=0) or pad.report(BTN_SOUTH=1) or bench.authority.device)
    bench.await_takeover()
    pad.report(ABS_Y=-FULL)
    bench.tick_until(lambda: bench.bench.executed[-1, 22:24].any())
    pad.unplug()
    bench.await_hold()
    bench.require_still_held()


class Arms:
    name, reading = "leader", Reading(math.inf)

    def read(self, now):
        return self.reading


def test_with_leader_arms_a_touch_lasts_while_a_stick_is_deflected_or_the_pad_is_lost(player):
    arms, touched = Arms(), Reading(math.inf, Motion(joints={"left_elbow": -1.0}), touched=True)
    player.device = JoyLo(arms, player.device)
    assert player.move(ABS_Y=FULL).rates and not player.read().touched
    arms.reading = touched
    assert player.read() == Reading(player.now, Motion({"left_elbow": -1.0}, rates={"forward": -1}), touched=True)
    arms.reading = Arms.reading
    assert player.read().touched
    player.move(ABS_Y=0)
    assert not player.read().touched
    arms.reading = touched
    player.read()
    arms.reading = Arms.reading
    player.pad.unplug()
    reading = player.read()
    assert reading.touched and reading.heard_at == -math.inf and "disconnected" in reading.problem


def test_leader_and_gamepad_open_as_one_device_that_can_stop_while_the_arms_are_lost(rig, pads, opened):
    player = Player(pads.add(), opened(rig.profile, "gamepad", "leader"))
    player.tap("BTN_THUMBL")
    assert player.move(ABS_Y=FULL) == Motion(rates={"forward": -1})  # the hands are the leader's
    rig.board.unplug()
    assert player.device.is_essential and player.tap("BTN_EAST") == ("stop",)
    assert player.read().heard_at == -math.inf
