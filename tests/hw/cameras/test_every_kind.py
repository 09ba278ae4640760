"""What every kind of camera must do, through its real process."""

import os
import signal
import time
from contextlib import closing

import numpy as np
import pytest

from hw.cameras.rig import HEIGHT, KINDS, WIDTH, Rig, capture_processes, shows_red_patch, until
from x2w_hw.cameras import real
from x2w_proto import wire
from x2w_proto.contract import CameraSpec, Contract
from x2w_proto.policy import ChunkRequest
from x2w_runtime.camera_watch import CameraWatch

SYMPTOMS = {
    "stalled": {
        "realsense": "sends no frames",
        "zed": "REBOOTING",
        "ros2": "no frame arrives",
        "usb": "sends no frames",
    },
    "unplugged": {"realsense": "no RealSense", "zed": "no ZED", "ros2": "has no publisher", "usb": "no USB camera"},
}


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with closing(Rig(tmp_path_factory.mktemp("rig"), KINDS)) as rig, pytest.MonkeyPatch.context() as patch:
        for name, value in rig.environment.items():
            patch.setenv(name, value)
        yield rig.open()


@pytest.fixture
def rig(shared_rig):
    for name in KINDS:
        shared_rig.set(name)
    for name in KINDS:
        shared_rig.fresh_frame(name)
    return shared_rig


def holds_for(rig, name):
    return CameraWatch().fault(time.monotonic(), [name], rig.cameras.latest())


def test_red_patch_stays_red_up_to_the_policy(rig):
    specs = tuple(CameraSpec(name=name, width=WIDTH // 2, height=HEIGHT // 2) for name in KINDS)
    names = {"state_names": ("a.position",), "action_names": ("a.position",)}
    contract = Contract(robot="rig", cameras=specs, horizon=50, rate_hz=30, max_delay=0, jpeg_quality=90, **names)
    images = {name: frame.image for name, frame in rig.cameras.latest().items()}
    request = ChunkRequest(images, np.zeros(1), "look", np.zeros((0, 1)), 0)
    seen = wire.read_request(wire.request_message(request, contract), contract).images
    assert {name: shows_red_patch(image) for name, image in seen.items()} == dict.fromkeys(KINDS, True)


@pytest.mark.parametrize("name", KINDS)
def test_frames_own_their_memory(shared_rig, name):
    kept = [(frame.image, frame.image.copy()) for frame in (shared_rig.fresh_frame(name) for _ in range(8))]
    assert all(image.flags.owndata and np.array_equal(image, copy) for image, copy in kept)
    assert len({copy.tobytes() for _, copy in kept}) > 1


@pytest.mark.parametrize("state", SYMPTOMS)
def test_lost_camera_is_named_makes_the_robot_hold_and_comes_back(rig, state):
    for name in KINDS:
        rig.set(name, state=state)
    for name, source in KINDS.items():
        rig.problem(name, SYMPTOMS[state][source["kind"]])
        assert name in until(lambda name=name: holds_for(rig, name))
    for name in KINDS:
        rig.set(name)
    assert all(shows_red_patch(rig.fresh_frame(name).image) for name in KINDS)


def test_hung_process_is_named_and_replaced(rig, monkeypatch):
    monkeypatch.setattr(real, "HUNG_S", 1.5)
    rig.fresh_frame("realsense")
    hung = capture_processes()
    for process in hung.values():
        os.kill(process, signal.SIGSTOP)
    for name in KINDS:
        assert name in until(lambda name=name: holds_for(rig, name))
        assert name in rig.cameras.problems()
    rig.problem("realsense", "hangs")
    for name in KINDS:
        rig.fresh_frame(name)
    assert not set(capture_processes().values()) & set(hung.values())


def test_crash_is_named_and_leaves_the_other_cameras_alone(rig):
    before = capture_processes()
    os.kill(before.pop("zed_x_one"), signal.SIGKILL)
    assert "Killed" in rig.problem("zed_x_one", "died")
    rig.fresh_frame("zed_x_one")
    assert before.items() < capture_processes().items()


def test_late_frames_never_look_fresh(rig):
    for name in KINDS:
        rig.set(name, delay_s=2.0)
    for name in KINDS:
        rig.problem(name, "s old when they arrive")
        assert name in until(lambda name=name: holds_for(rig, name))


def test_another_rate_than_the_profiles_is_named(rig):
    names = [name for name, source in KINDS.items() if source["kind"] != "zed"]
    for name in names:
        rig.set(name, rate_hz=15)
    for name in names:
        assert "frames a second" in rig.problem(name, "the profile says 30")


def test_realsense_gives_its_newest_imu_sample_and_names_a_silent_imu(rig):
    since = time.monotonic()
    sample = until(lambda: (found := rig.cameras.imu().get("realsense")) and found.captured_at > since and found)
    assert (sample.acceleration, sample.angular_velocity) == ((0.0, -9.75, 0.5), (0.25, 0.0, -0.125))
    assert list(rig.cameras.imu()) == ["realsense"]
    rig.set("realsense", state="imu silent")
    rig.problem("realsense", "IMU is silent")


def test_realsense_on_its_hardware_clock_is_stamped_on_ours(rig):
    rig.set("realsense", clock="hardware")
    assert all(rig.fresh_frame("realsense").captured_at <= time.monotonic() for _ in range(5))


@pytest.mark.parametrize("name", ["zed_x_mini", "zed_x_one"])
def test_zed_passes_harmless_warnings_but_no_corrupted_or_repeated_frame(rig, name):
    rig.set(name, on_grab="CORRUPTED_FRAME")
    rig.problem(name, "CORRUPTED_FRAME")
    assert shows_red_patch(rig.cameras.latest()[name].image)
    rig.set(name, on_grab="POTENTIAL_CALIBRATION_ISSUE")
    rig.fresh_frame(name)
    rig.set(name, state="repeating")
    rig.problem(name, "s old")
    assert holds_for(rig, name)


def test_publisher_whose_clock_is_ahead_is_named(rig):
    rig.set("ros2_raw", delay_s=-60.0)
    assert 'clock = "own"' in rig.problem("ros2_raw", "s ahead")
    assert until(lambda: holds_for(rig, "ros2_raw"))
