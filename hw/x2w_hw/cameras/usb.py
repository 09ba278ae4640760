"""A plain USB camera, through OpenCV's V4L2 back end."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from x2w_hw.camera_settings import Camera, UsbSource
from x2w_hw.cameras.driver import CameraError, Shot, Shots, listing
from x2w_hw.cameras.pixels import write_compressed, write_rows
from x2w_proto.arrays import Image

SYSFS, DEVICES = Path("/sys/class/video4linux"), Path("/dev")
WAIT_S = 2
"""OpenCV takes whole seconds, and a camera's first frame can take more than one."""


def usb_shots(camera: Camera, source: UsbSource) -> Shots:
    node = find_node(source.serial)
    if not os.access(node, os.R_OK | os.W_OK):
        raise CameraError(f"this user may not open {node}. Add the user to the group video.")
    os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] = str(WAIT_S)
    capture = cv2.VideoCapture(str(node), cv2.CAP_V4L2)
    try:
        if not capture.isOpened():
            raise CameraError(f"{node} does not open. End any other program that uses it.")
        _set_mode(capture, node, camera, source)
        write = partial(_retrieve, capture, camera, source)
        while capture.grab():
            # The kernel's own stamp, on the monotonic clock, so a frame that has waited in its queue shows its age.
            yield Shot(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, write, is_compressed=source.format == "MJPG")
    finally:
        capture.release()
    find_node(source.serial)
    raise CameraError(f"{node} sends no frames. Check its cable, and that other cameras leave room on its USB bus.")


def find_node(serial: str) -> Path:
    """The numbers of /dev/video* change with the order of plugging in, so they are looked up each time."""
    nodes: dict[str, dict[Path, str]] = {}
    for entry in sorted(SYSFS.glob("video*"), key=Path.resolve):
        with suppress(OSError):  # not on USB, without a serial, or unplugged just now
            if (entry / "index").read_text().strip() == "0":  # a camera's later nodes carry metadata
                device = (entry / "device").resolve().parent
                found = (device / "serial").read_text(errors="replace").strip()
                nodes.setdefault(found, {}).setdefault(device, entry.name)
    if serial not in nodes:
        raise CameraError(
            f"no USB camera with the serial {serial} is plugged in (found: {listing(list(nodes))}). "
            "Check its cable, or correct `serial`."
        )
    name, *others = nodes[serial].values()
    if others:
        raise CameraError(
            f"{1 + len(others)} USB cameras have the serial {serial}, so they could change places unnoticed. "
            "Use cameras with serials of their own."
        )
    return DEVICES / name


def _set_mode(capture: cv2.VideoCapture, node: Path, camera: Camera, source: UsbSource) -> None:
    # In this order, since each of them narrows the choice for the next. V4L2 answers with the nearest that it has.
    wanted = {
        cv2.CAP_PROP_FOURCC: int.from_bytes(source.format.encode(), "little"),
        cv2.CAP_PROP_FRAME_WIDTH: camera.width,
        cv2.CAP_PROP_FRAME_HEIGHT: camera.height,
        cv2.CAP_PROP_FPS: source.rate_hz,
    }
    for key, value in wanted.items():
        capture.set(key, value)
    capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # OpenCV would give BGR, and its last picture again for a damaged JPEG
    found = [round(capture.get(key)) for key in wanted]
    if found != list(wanted.values()):
        raise CameraError(
            f"it offers {_mode_text(*found)}, but the profile says {_mode_text(*wanted.values())}. "
            f"Choose a mode from: v4l2-ctl --list-formats-ext -d {node}"
        )


def _mode_text(fourcc: int, width: int, height: int, rate_hz: int) -> str:
    name = max(fourcc, 0).to_bytes(4, "little").decode(errors="replace")
    return f"{name} {width}×{height} at {rate_hz} Hz"


def _retrieve(capture: cv2.VideoCapture, camera: Camera, source: UsbSource, rgb: Image) -> None:
    is_read, raw = capture.retrieve()
    if not is_read:
        raise CameraError("a frame is empty. Check its cable.")
    data = np.asarray(raw).data.cast("B")
    if source.format == "MJPG":
        write_compressed(data, rgb)
    else:
        write_rows(data, "yuyv", camera.width, camera.height, 2 * camera.width, rgb)
