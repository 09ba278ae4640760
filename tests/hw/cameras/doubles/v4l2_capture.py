"""Stands in for `cv2.VideoCapture` on a V4L2 device, which only a kernel driver could provide."""

import time
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from device_state import FOLDER, device, next_exposure, pictures

from x2w_hw.cameras import usb

MJPG, YUYV = (int.from_bytes(name, "little") for name in (b"MJPG", b"YUYV"))


def install():
    usb.SYSFS, usb.DEVICES, cv2.VideoCapture = FOLDER / "video4linux", FOLDER / "dev", VideoCapture


class VideoCapture:
    def __init__(self, path, back_end):
        assert back_end == cv2.CAP_V4L2
        now, seen = device(), pictures()
        self._is_open = Path(path).name == now.node and now.state != "busy"
        self._raw = {
            MJPG: [np.frombuffer(simplejpeg.encode_jpeg(each, 90, "RGB", "422"), np.uint8)[None] for each in seen],
            YUYV: [cv2.cvtColor(each, cv2.COLOR_RGB2YUV_YUYV) for each in seen],
        }
        self._properties = {
            cv2.CAP_PROP_FOURCC: YUYV,
            cv2.CAP_PROP_FRAME_WIDTH: seen.shape[2],
            cv2.CAP_PROP_FRAME_HEIGHT: seen.shape[1],
            cv2.CAP_PROP_FPS: 30,
            cv2.CAP_PROP_CONVERT_RGB: 1,
        }

    def isOpened(self):
        return self._is_open

    def set(self, key, value):
        """It has one size and one rate. As in V4L2, asking for another succeeds, and gives the nearest."""
        if key in (cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_CONVERT_RGB):
            self._properties[key] = value
        return key in self._properties

    def get(self, key):
        return float(self._properties[key])

    def grab(self):
        now = device()
        self._number = next_exposure(now.rate_hz)
        self._properties[cv2.CAP_PROP_POS_MSEC] = 1000 * (time.monotonic() - now.delay_s)
        return now.state == "on"

    def retrieve(self):
        assert not self._properties[cv2.CAP_PROP_CONVERT_RGB]
        frames = self._raw[self._properties[cv2.CAP_PROP_FOURCC]]
        return True, frames[self._number % len(frames)].copy()

    def release(self):
        self._is_open = False
