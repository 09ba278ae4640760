"""A camera that cannot give what the profile asks for says why."""

import sys
from contextlib import closing

import numpy as np
import pytest

from hw.cameras.publisher import Publisher
from hw.cameras.rig import HEALTHY, KINDS, live_pictures, profile_with, red_patch, shows_red_patch
from x2w_hw.cameras import usb
from x2w_hw.cameras.driver import CameraError
from x2w_hw.cameras.sdk import require_sdk
from x2w_proto.errors import InputError


def test_another_size_than_the_profiles_is_named_and_gives_no_frame(rigged):
    names = ("realsense", "ros2_raw", "ros2_compressed", "usb_mjpg")
    rig = rigged({name: KINDS[name] for name in names}, pictures=red_patch(64, 48)[np.newaxis]).open()
    for name in names:
        assert "160×90" in rig.problem(name, "64×48")
    rig.set("realsense", state="unplugged")
    rig.problem("realsense", "no RealSense")
    rig.set("realsense", usb="2.1")
    rig.problem("realsense", "USB 3")
    assert not rig.cameras.latest()


def test_each_zed_fault_is_named_with_its_remedy(rigged):
    rig = rigged({"zed": KINDS["zed_x_mini"]})
    rig.set("zed", serial=52)
    assert "51" in rig.open().problem("zed", "found: 52")
    for fault, words in (
        ({"model": "ZED_X"}, "is a ZED_X, not a ZED_XM"),
        ({"on_open": "CANNOT_START_CAMERA_STREAM"}, "other program"),
        ({"on_open": "DRIVER_FAILURE"}, "zed_x_daemon"),
        ({"on_open": "CONFIGURATION_FALLBACK", "rate_hz": 15}, "runs 1920×1080 at 15 Hz"),
    ):
        rig.set("zed", **fault)
        rig.problem("zed", words)
    assert not rig.cameras.latest()
    rig.set("zed", on_open="POTENTIAL_CALIBRATION_ISSUE")
    assert shows_red_patch(rig.fresh_frame("zed").image)


def test_missing_imu_and_busy_usb_camera_are_named(rigged):
    rig = rigged({name: KINDS[name] for name in ("realsense", "usb_mjpg")})
    rig.set("realsense", has_imu=False)
    rig.set("usb_mjpg", state="busy")
    assert "remove `imu`" in rig.open().problem("realsense", "no IMU")
    rig.problem("usb_mjpg", "other program")


def test_publisher_on_its_own_clock_is_followed_but_not_into_delay_or_beside_another(rigged):
    source = KINDS["ros2_raw"] | {"clock": "own"}
    rig = rigged({"eye": source})
    rig.set("eye", delay_s=3600.0)
    rig.open().fresh_frame("eye")
    rig.set("eye", delay_s=-3600.0)
    rig.fresh_frame("eye")
    with closing(Publisher(source["topic"], False, live_pictures())) as second:
        second.device = HEALTHY
        rig.problem("eye", "two publishers")


def test_usb_camera_is_found_by_serial_and_twins_are_refused(rigged, monkeypatch):
    rig = rigged({name: KINDS[name] for name in ("usb_mjpg", "usb_yuyv")})
    monkeypatch.setattr(usb, "SYSFS", rig.folder / "video4linux")
    assert [str(usb.find_node(serial)) for serial in ("B2", "A1")] == ["/dev/video3", "/dev/video1"]
    with pytest.raises(CameraError, match="found: A1, B2"):
        usb.find_node("C3")
    rig.plug_usb("another", "A1")
    with pytest.raises(CameraError, match="2 USB cameras have the serial A1"):
        usb.find_node("A1")


@pytest.mark.parametrize(
    ("name", "files", "remedy"),
    [
        ("zed_x_mini", {}, "not installed.*get_python_api.py"),
        ("zed_x_one", {"pyzed.py": ""}, "pip uninstall pyzed.*get_python_api.py"),
        ("zed_x_one", {"pyzed/sl.py": "raise ImportError('libsl_zed.so: cannot open')"}, "libsl_zed.so.*group zed"),
        ("realsense", {}, r'pip install "\.\[realsense\]"'),
        ("realsense", {"pyrealsense2.py": "raise ImportError('libusb-1.0.so.0: cannot open')"}, "install libusb-1.0-0"),
        ("ros2_raw", {"cyclonedds.py": ""}, r'rosbags.*pip install "\.\[ros2\]"'),
    ],
)
def test_sdk_that_does_not_load_says_what_to_install(tmp_path, monkeypatch, name, files, remedy):
    source = profile_with({name: KINDS[name]}).cameras[0].source
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    modules = {key: value for key, value in sys.modules.items() if key not in ("pyrealsense2", "cyclonedds", "rosbags")}
    with monkeypatch.context() as patch, pytest.raises(CameraError, match=remedy):
        patch.setattr(sys, "path", [str(tmp_path)])
        for hidden in sys.modules.keys() - modules.keys():
            patch.delitem(sys.modules, hidden)
        try:
            require_sdk(source)
        finally:
            for loaded in sys.modules.keys() - modules.keys():
                del sys.modules[loaded]


def test_missing_sdk_is_that_cameras_problem(rigged, monkeypatch, tmp_path):
    rig = rigged({"wrist": KINDS["zed_x_one"]})
    (tmp_path / "pyzed.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "Traceback" not in rig.open().problem("wrist", "pip uninstall pyzed")


@pytest.mark.parametrize(
    ("sources", "size", "complaint"),
    [
        ({"a": KINDS["zed_x_one"], "b": KINDS["zed_x_one"]}, (160, 90), '"a" and "b" both have the serial 301'),
        ({"a": KINDS["realsense"], "b": {"kind": "usb", "serial": "0123"}}, (160, 90), "both have the serial 0123"),
        ({"a": KINDS["ros2_raw"], "b": KINDS["ros2_raw"]}, (160, 90), "both have the topic"),
        ({"a": KINDS["usb_mjpg"], "b": {"kind": "simulator"}}, (160, 90), '"b" is simulated'),
        ({"a": KINDS["zed_x_mini"]}, (640, 480), "Choose 16:9"),
        ({"a": KINDS["zed_x_mini"] | {"rate_hz": 120}}, (1280, 720), "above 60 Hz"),
        ({"a": KINDS["zed_x_mini"] | {"serial": 0}}, (160, 90), "serial"),
        ({"a": {"kind": "usb", "index": 0}}, (160, 90), "serial: Field required"),
        ({"a": {"kind": "ros2", "topic": "image"}}, (160, 90), "full topic name"),
    ],
)
def test_profile_with_an_impossible_or_ambiguous_camera_is_refused(sources, size, complaint):
    with pytest.raises(InputError, match=complaint):
        profile_with(sources, size)
