"""Chromium, with an emulated headset, before the real runtime and controller."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import pinocchio as pin
import pytest
from playwright.sync_api import expect

from runtime.console.rig import COLOURS, insist, soon, until

HEADSET = Path(__file__).with_name("headset.js")
TRIGGER, SQUEEZE, STICK, A, B = 0, 1, 3, 4, 5
X, Y = A, B


def enter_vr(driven, open_tab):
    page = open_tab(driven.url, HEADSET)
    page.set_viewport_size({"width": 640, "height": 480})  # fewer pixels to draw in software
    page.click("#vr")
    page.click("#enter")
    page.evaluate("headset.nextFrames()")
    return page


def change(page, script):
    page.evaluate(f"{script}; headset.nextFrames()")


def click(page, side, button):
    page.evaluate(f"headset.click('{side}', {button})")


def take_over(page, driven):
    insist(lambda: click(page, "right", A), lambda: driven.holder == "operator")


def in_one_takeover(page, driven, trial):
    """A loaded machine starves the emulated headset of frames, which rightly ends a takeover: then try again."""

    def attempt():
        take_over(page, driven)
        since = len(driven.runtime.executor.events)
        try:
            trial()
        except AssertionError:
            if not any("went silent" in event.cause for event in driven.runtime.executor.events[since:]):
                raise
            return False
        return True

    assert any(attempt() for _ in range(10))


def test_squeeze_moves_a_gripper_along_the_operators_heading_and_letting_go_releases_nothing(driven, open_tab):
    page = enter_vr(driven, open_tab)
    for place, camera in [("0.4, 0.48", "head"), ("0.72, 0.55", "right_wrist")]:
        seen = partial(page.evaluate, f"headset.nextFrames(1).then(() => headset.colourAt({place}))")
        until(lambda seen=seen, camera=camera: seen() == pytest.approx(COLOURS[camera], abs=8))

    def trial():
        # The operator has turned left, so forward is the room's −x, and their left is its +z.
        change(page, "headset.right.buttons[1] = 0; headset.head.yaw = Math.PI / 2")
        change(page, "Object.assign(headset.right, { position: [0, 0, 0], orientation: [0, 0, 0, 1] })")
        before = driven.hands
        change(page, f"headset.right.buttons[{SQUEEZE}] = 1")
        assert soon(lambda: driven.motion.clutched)
        driven.run_for(2)
        change(page, "headset.head.yaw = 0.3; headset.right.position = [-0.05, 0.03, 0.02]")
        change(page, f"headset.right.orientation = [{-math.sin(0.1)}, 0, 0, {math.cos(0.1)}]")

        def has_followed():
            then, now = map(pin.XYZQUATToSE3, (before[1], driven.hands[1]))
            shift, turn = now.translation - then.translation, pin.log3(now.rotation @ then.rotation.T)
            return np.allclose(shift, [0.05, 0.02, 0.03], atol=0.004) and np.allclose(turn, [0.2, 0, 0], atol=0.03)

        assert soon(has_followed, 10)
        change(page, f"headset.right.buttons[{SQUEEZE}] = 0; headset.right.position = [0.05, 0, 0]")
        driven.run_for(15)
        assert has_followed()
        assert driven.hands[0] == pytest.approx(before[0], abs=0.004)
        assert driven.holder == "operator"
        insist(lambda: click(page, "left", X), lambda: driven.holder != "operator")
        assert (driven.holder, driven.runtime.authority.cause) == ("policy", "the console released")

    in_one_takeover(page, driven, trial)


def test_trigger_sticks_menu_and_stop_reach_the_runtime(driven, open_tab):
    page = enter_vr(driven, open_tab)

    def push(axis):
        change(page, "headset.left.stick = [0, 0]; headset.right.stick = [0, 0]")
        change(page, "headset.left.stick = [0.1, -1]; headset.right.stick = [1, 0]")
        return soon(lambda: driven.motion.rates.get(axis), 0.3)

    take_over(page, driven)
    change(page, f"headset.left.buttons[{TRIGGER}] = 0.4")
    until(lambda: driven.motion.grips == {"left_hand": 0.4, "right_hand": 0})
    insist(lambda: take_over(page, driven), lambda: push("forward"))
    assert {"forward": 1, "turn": -1} in [reading.motion.rates for reading in driven.readings]
    assert not any(reading.motion.rates.get("left") for reading in driven.readings)
    insist(lambda: (take_over(page, driven), click(page, "left", STICK)), lambda: push("lean"))
    assert {"lean": 1, "look_left": -1} in [reading.motion.rates for reading in driven.readings]

    def choose_success():
        change(page, f"headset.left.buttons[{Y}] = 0; headset.right.stick = [0, 0]")
        change(page, f"headset.left.buttons[{Y}] = 1")
        for tilt in [1, 0] * 3:
            change(page, f"headset.right.stick = [{tilt}, 0]")
        click(page, "right", A)

    insist(choose_success, lambda: driven.runtime.progress.success)
    assert driven.motion.rates == {}
    change(page, "headset.right.tracking = 'lost'")
    click(page, "right", B)
    until(lambda: driven.holder == "stop")


def test_each_loss_in_the_headset_holds_and_recovery_starts_nothing(driven, open_tab):
    page = enter_vr(driven, open_tab)
    for loss, recovery, cause in [
        ("headset.right.tracking = 'lost'", "headset.right.tracking = 'tracked'", "lost tracking"),
        ("headset.left.tracking = 'emulated'", "headset.left.tracking = 'tracked'", "lost tracking"),
        ("headset.head.tracking = 'emulated'", "headset.head.tracking = 'tracked'", "lost tracking"),
        ("headset.isFrozen = true", "headset.isFrozen = false", "lost tracking"),
        ("headset.space.dispatchEvent(new Event('reset'))", "0", "lost tracking"),
        ("headset.left.connected = false", "headset.left.connected = true", "lost a controller"),
        ("headset.show('visible-blurred')", "headset.show('visible')", "menu is open"),
        ("headset.session.end()", "document.getElementById('enter').click()", "not in VR"),
    ]:
        take_over(page, driven)
        since = len(driven.readings)
        page.evaluate(loss)
        until(lambda: driven.holder == "hold")
        until(lambda: any(cause in reading.problem for reading in driven.readings[since:]))  # noqa: B023
        change(page, recovery)
        until(lambda: not driven.is_lost)
        driven.run_for(3)
        assert driven.holder == "hold"
    assert "release" not in [event.kind for event in driven.runtime.executor.events]


@pytest.mark.parametrize("ending", ["close", "reload"])
def test_tab_that_goes_in_mid_jog_holds_the_robot(driven, open_tab, ending):
    page = open_tab(driven.url)
    expect(page.locator("#title")).to_have_text("Policy in control")

    def drive_back():
        page.keyboard.press("t")
        page.keyboard.press("4")
        soon(lambda: page.inner_text("#title") == "You are in control")
        page.keyboard.up("s")
        page.keyboard.down("s")

    def wheel_speed():
        return np.abs(driven.runtime.status.commanded[22:]).max()

    insist(drive_back, lambda: wheel_speed() > 0.5)
    getattr(page, ending)()
    until(lambda: driven.holder == "hold" and wheel_speed() < 1e-6)
    assert "the console went silent" in driven.runtime.authority.cause
    driven.run_for(15)
    assert driven.holder == "hold"
