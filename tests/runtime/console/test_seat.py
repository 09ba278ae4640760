"""The console's rules, on a virtual clock."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
import simplejpeg

from runtime.console.rig import VIEW
from x2w_hw.cameras import CameraFrame
from x2w_hw.operator.device import SILENT_AFTER_S, Button, Motion
from x2w_proto.errors import InputError
from x2w_runtime.console import feed
from x2w_runtime.console.inbox import Inbox
from x2w_runtime.console.messages import parse_message
from x2w_runtime.console.pace import MAX_MESSAGES_PER_S, Pace
from x2w_runtime.console.seat import Seat

HANDS = ("left_hand", "right_hand")
ANN, BEN = "ann", "ben"
FORWARD = {"forward": 1.0}


def message(stamp, **fields):
    return parse_message(json.dumps({"stamp": stamp} | fields), HANDS)


class Desk:
    def __init__(self):
        self.seat, self.inbox, self.now, self.in_takeover = Seat(HANDS), Inbox(), 100.0, False

    def say(self, viewer, *presses, age=0.0, **fields):
        said = message(self.now - age, presses=presses, **fields)
        return self.seat.hear(viewer, said, self.now, self.in_takeover)

    def deliver(self):
        if self.seat.has_news:
            self.inbox.add(self.seat.report(self.now))

    def read(self):
        self.deliver()
        return self.inbox.read(self.now)


@pytest.fixture
def desk():
    """Ann has taken over, and is driving forward."""
    desk = Desk()
    assert desk.read().heard_at == -math.inf
    desk.say(ANN, "take_over", rates=FORWARD)
    reading, desk.in_takeover = desk.read(), True
    assert (reading.heard_at, reading.presses, reading.motion) == (100.0, (Button.TAKE_OVER,), Motion(rates=FORWARD))
    return desk


def test_another_viewer_can_only_stop_or_hold_and_keeps_nobody_alive(desk):
    desk.now += 0.1
    assert "another viewer has taken over" in desk.say(BEN, "release", "stop", "hold", claim=True, rates={"turn": 1})
    reading = desk.read()
    assert (reading.heard_at, reading.presses, reading.motion.rates) == (100.0, (Button.STOP, Button.HOLD), FORWARD)


def test_controls_pass_outside_a_takeover_only_by_a_claim(desk):
    desk.in_takeover = False
    assert "Take them first" in desk.say(BEN, "go")
    assert (desk.read().presses, desk.seat.viewer) == ((), ANN)
    assert desk.say(BEN, claim=True) == ""
    assert "Take them first" in desk.say(ANN, "go")


@pytest.mark.parametrize("is_delivered", [True, False])
@pytest.mark.parametrize("how", ["reload", "claim from a silent viewer", "claim before the view knows", "blink"])
def test_device_reads_as_lost_between_two_viewers_however_fast_they_change(desk, how, is_delivered):
    desk.say(ANN, "release")
    if how == "reload":
        desk.seat.leave(ANN)
    elif how == "blink":
        desk.say(ANN, away="tracking")
    elif how == "claim from a silent viewer":
        desk.now += 2 * SILENT_AFTER_S
    else:
        desk.in_takeover = False
    if is_delivered:
        desk.deliver()
    assert desk.say(ANN if how == "blink" else BEN, "take_over", claim=True) == ""
    lost, after = desk.read(), desk.read()
    assert (lost.heard_at, lost.presses, lost.motion) == (-math.inf, (), Motion())
    assert (after.heard_at, after.presses) == (desk.now, (Button.TAKE_OVER,))


def test_burst_after_a_stall_is_not_fresh_and_presses_only_stop_and_hold(desk):
    desk.now += 2.0
    assert "too late" in desk.say(ANN, "go", "release", "take_over", "stop", age=1.9, rates={"turn": 1})
    reading = desk.read()
    assert (reading.heard_at, reading.presses, reading.motion.rates) == (100.0, (Button.STOP,), FORWARD)
    desk.say(ANN, age=0.1)
    assert desk.read().heard_at == desk.now - 0.1


def test_viewer_that_is_away_starts_nothing(desk):
    assert desk.say(ANN, "go", "stop", away="hidden", rates=FORWARD) == "its tab was hidden"
    readings = desk.read(), desk.read()
    assert {(each.heard_at, each.problem) for each in readings} == {(-math.inf, "its tab was hidden")}
    assert [press for each in readings for press in each.presses] == [Button.STOP]


def test_console_that_nobody_holds_has_no_problem_for_long(desk):
    assert Inbox().read(desk.now).problem == ""
    desk.seat.leave(ANN)
    assert "closed" in desk.read().problem
    desk.now += 10
    assert (desk.read().heard_at, desk.read().problem) == (-math.inf, "")


@pytest.mark.parametrize("is_delivered", [True, False])
def test_press_that_nobody_read_for_a_second_is_dropped(desk, is_delivered):
    for button in ("go", "save"):
        desk.say(ANN, button)
        if is_delivered:
            desk.deliver()
        desk.now += 0.6
    assert desk.read().presses == (Button.SAVE,)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('"rates": {"forward": NaN}', "finite"),
        ('"rates": {"forward": 1e999}', "finite"),
        ('"rates": {"forward": 1.01}', "less than or equal to 1"),
        ('"rates": {"forward": "1"}', "valid number"),
        ('"rates": {"forward": true}', "valid number"),
        ('"rates": {"fly": 1}', 'unknown axis "fly"'),
        ('"part": "base", "rates": {"rise": 1}', 'unknown axis "rise"'),
        ('"part": "tail"', 'unknown part "tail"'),
        ('"grips": {"third_hand": 1}', 'unknown hand "third_hand"'),
        ('"grips": {"left_hand": -0.1}', "greater than or equal to 0"),
        ('"clutched": {"left_hand": [0, 0, 0, 0, 0, 0, 0]}', "quaternion"),
        ('"clutched": {"left_hand": [1e30, 0, 0, 0, 0, 0, 1]}', "less than or equal to 100"),
        ('"clutched": {"left_hand": [0, 0, 1]}', "at least 7"),
        ('"joints": {"left_elbow": 0}', "joints: Extra inputs"),
        ('"presses": ["launch"]', "presses.0"),
        ('"presses": ["go", "go", "go", "go", "go"]', "at most 4"),
        ('"away": "fishing"', 'unknown absence "fishing"'),
        pytest.param('"rates": ' + "[" * 900 + "]" * 900, "recursion", id="nested"),
    ],
)
def test_bad_message_is_refused_with_its_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        parse_message(f'{{"stamp": 1.0, {fields}}}', HANDS)


def test_nothing_queues_for_a_viewer_that_does_not_answer():
    pace = Pace(0.0)
    pace.count_pictures()
    stamps = [pace.stamp(tick / 20) for tick in range(1, 1000) if pace.wants_state]
    assert (len(stamps), pace.wants_pictures) == (10, False)
    pace.hear(message(stamps[-1]), 50.0)
    assert (pace.wants_state, pace.wants_pictures) == (True, False)
    pace.hear(message(stamps[-1], pictures=1), 50.0)
    assert pace.wants_pictures


def test_flood_and_forged_stamp_are_refused():
    pace = Pace(0.0)
    for count in range(1, 1000):
        pace.hear(message(0.0), count / 150)
    with pytest.raises(InputError, match="not sent"):
        pace.hear(message(7.0), 7.0)
    with pytest.raises(InputError, match="messages a second"):
        for _ in range(MAX_MESSAGES_PER_S):
            pace.hear(message(0.0), 7.0)


def parts(joined):
    while joined:
        (length,) = feed.LENGTH.unpack_from(joined)
        yield joined[4 : 4 + length]
        joined = joined[4 + length :]


def test_frame_is_encoded_once_and_small_only_when_asked_for_and_never_once_old(monkeypatch):
    encoded, encode = [], feed.encode
    monkeypatch.setattr(feed, "encode", lambda image: encoded.append(image) or encode(image))
    source, red = feed.Feed(["head", "wrist"]), np.full((720, 1280, 3), (255, 0, 0), np.uint8)

    def update(now, request=feed.WITH_PICTURES):
        view, pictures = parts(source.update(now, request))
        return json.loads(view), list(parts(pictures))

    source.show(0.0, replace(VIEW, overruns=np.int64(3)), {"head": CameraFrame(red, 0.0)})
    assert (update(0.0, feed.VIEW_ONLY)[0]["overruns"], encoded) == (3, [])
    head, wrist = update(0.1)[1]
    assert (update(0.2)[1], len(encoded)) == ([head, b""], 1)
    assert simplejpeg.decode_jpeg(head).shape == (360, 640, 3)
    assert simplejpeg.decode_jpeg(head)[0, 0] == pytest.approx([255, 0, 0], abs=3)
    assert update(0.6) == (None, [])
    source.show(0.7, VIEW, {"head": CameraFrame(red, 0.0), "wrist": CameraFrame(red, 0.7)})
    head, wrist = update(0.7)[1]
    assert (head, bool(wrist)) == (b"", True)
