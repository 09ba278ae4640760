"""A RealSense D435i's colour stream and IMU.

It opens the sensors themselves. A pipeline would block for 15 s on a camera that is gone, and keep no IMU samples.
"""

import json
import time
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
import pyrealsense2 as rs

from x2w_hw.camera_settings import Camera, RealSenseSource
from x2w_hw.cameras.clocks import OwnClock, WallClock
from x2w_hw.cameras.driver import WAIT_S, CameraError, Shot, Shots, listing
from x2w_hw.cameras.frames import STALE_S, ImuSample
from x2w_hw.cameras.pixels import write_rows

NO_NETWORK = json.dumps({"dds": {"enabled": False}})
FIRST_FRAME_S = 2.0
"""A sensor that has just started takes a while, with nothing wrong."""
RESET_S = 4.0
"""Of silence from a camera that is still plugged in. Only a reset brings back firmware that has stalled."""
IMU_QUEUE = 8
"""The newest samples. Enough to hold one of each kind, and well below the library's pool of 16."""


def realsense_shots(camera: Camera, source: RealSenseSource) -> Shots:
    context = rs.context(NO_NETWORK)
    device = _find(context, source.serial)
    with ExitStack() as stack:
        sensor, mode = _colour_mode(device, camera, source)
        if sensor.supports(rs.option.auto_exposure_priority):
            sensor.set_option(rs.option.auto_exposure_priority, 0)  # or the rate falls in dim light
        queue, clock = _start(stack, sensor, [mode], 1), _FrameClock()
        imu = _Imu(stack, device) if source.imu else None
        began_at = heard_at = time.monotonic()
        while True:
            arrived, frame = queue.try_wait_for_frame(round(WAIT_S * 1000))
            if arrived:
                heard_at = time.monotonic()
                yield _shot(frame.as_video_frame(), clock, imu)
                continue
            # Not by its serial: that would open it a second time, which can fail while it streams.
            if not context.query_devices().contains(device):
                raise CameraError("it was unplugged. Check its cable and its power.")
            silent_s = time.monotonic() - heard_at
            stalled = CameraError("it is plugged in, but sends no frames. Check its cable and its power.")
            if silent_s > RESET_S:
                stack.close()
                with suppress(RuntimeError):
                    device.hardware_reset()
                raise stalled
            yield None if heard_at == began_at and silent_s < FIRST_FRAME_S else stalled


def _shot(frame: Any, clock: "_FrameClock", imu: "_Imu | None") -> Shot | None:
    if (captured_at := clock.captured_at(frame)) is None:
        return None
    data = np.asarray(frame.get_data()).data.cast("B")
    write = partial(write_rows, data, "rgb8", frame.get_width(), frame.get_height(), frame.get_stride_in_bytes())
    sample, warning = imu.latest() if imu else (None, "")
    return Shot(captured_at, write, imu=sample, warning=warning)


def _find(context: Any, serial: str) -> Any:
    found, refusals = [], []
    devices = context.query_devices()
    for index in range(devices.size()):
        try:
            device = devices[index]
            found.append(device.get_info(rs.camera_info.serial_number))
        except RuntimeError as error:  # another camera's trouble must not hide this one
            refusals.append(f" One could not be asked ({error}): check the udev rules.")
            continue
        if found[-1] == serial:
            return device
    raise CameraError(
        f"no RealSense with the serial {serial} is plugged in (found: {listing(found)}). "
        f"Check its cable, or correct `serial`.{''.join(refusals[:1])}"
    )


def _colour_mode(device: Any, camera: Camera, source: RealSenseSource) -> tuple[Any, Any]:
    modes = {
        (video.width(), video.height(), mode.fps()): (sensor, mode)
        for sensor in device.query_sensors()
        for mode in sensor.get_stream_profiles()
        if (mode.stream_type(), mode.format()) == (rs.stream.color, rs.format.rgb8)
        for video in [mode.as_video_stream_profile()]
    }
    if chosen := modes.get((camera.width, camera.height, source.rate_hz)):
        return chosen
    link = rs.camera_info.usb_type_descriptor
    is_slow = device.supports(link) and device.get_info(link).startswith("2")
    sizes = listing([f"{width}×{height}" for width, height, rate_hz in modes if rate_hz == source.rate_hz])
    remedy = "It is on USB 2: use a USB 3 port and cable." if is_slow else "Change `width`, `height` or `rate_hz`."
    raise CameraError(
        f"it has no {camera.width}×{camera.height} at {source.rate_hz} Hz (at that rate: {sizes}). {remedy}"
    )


def _start(stack: ExitStack, sensor: Any, modes: list[Any], capacity: int) -> Any:
    """A full queue drops its oldest frame."""
    queue = rs.frame_queue(capacity)
    try:
        sensor.open(modes)
        stack.callback(_release, sensor.close)
        sensor.start(queue)
        stack.callback(_release, sensor.stop)
    except RuntimeError as error:
        raise CameraError(
            f"it does not start ({error}). End any other program that uses it, and check the udev rules."
        ) from error
    return queue


def _release(step: Any) -> None:
    with suppress(RuntimeError):  # it raises once the camera is gone
        step()


class _FrameClock:
    """Stamps are on the camera's own clock until the library has fitted that to the wall clock."""

    def __init__(self) -> None:
        self._own, self._wall = OwnClock(), WallClock()

    def captured_at(self, frame: Any) -> float | None:
        is_own = frame.get_frame_timestamp_domain() == rs.timestamp_domain.hardware_clock
        return (self._own if is_own else self._wall).captured_at(frame.get_timestamp() / 1000)


class _Imu:
    def __init__(self, stack: ExitStack, device: Any) -> None:
        self._clocks = {rs.stream.accel: _FrameClock(), rs.stream.gyro: _FrameClock()}
        self._readings: dict[Any, tuple[float, tuple[float, float, float]]] = {}
        self._began_at = time.monotonic()
        for sensor in device.query_sensors():
            # The rates on offer depend on which chip the unit has. The slowest of each is still above the frame rate.
            offered = sorted(sensor.get_stream_profiles(), key=lambda mode: -mode.fps())
            modes = {mode.stream_type(): mode for mode in offered if mode.format() == rs.format.motion_xyz32f}
            if modes.keys() >= self._clocks.keys():
                self._queue = _start(stack, sensor, [modes[stream] for stream in self._clocks], IMU_QUEUE)
                return
        raise CameraError("it shows no IMU. Check the udev rules and the kernel's HID sensor modules, or remove `imu`.")

    def latest(self) -> tuple[ImuSample | None, str]:
        """The newest sample, and what is wrong if that is old."""
        newest = {}
        while frame := self._queue.poll_for_frame():
            newest[frame.get_profile().stream_type()] = frame
        for stream, frame in newest.items():
            captured_at, now = self._clocks[stream].captured_at(frame), time.monotonic()
            if captured_at is not None and captured_at <= now:
                vector = frame.as_motion_frame().get_motion_data()
                self._readings[stream] = captured_at, (vector.x, vector.y, vector.z)
        sample, due_at = None, self._began_at + FIRST_FRAME_S
        if len(self._readings) == len(self._clocks):
            (accel_at, acceleration), (gyro_at, angular_velocity) = (self._readings[each] for each in self._clocks)
            sample = ImuSample(acceleration, angular_velocity, min(accel_at, gyro_at))
            due_at = sample.captured_at + STALE_S
        return sample, "its IMU is silent. Replug the camera, or remove `imu`." if time.monotonic() > due_at else ""
