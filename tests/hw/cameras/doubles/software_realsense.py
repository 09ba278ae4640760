"""A D435i made of the real library's software device. Only the making of the context is intercepted."""

import json
import threading
import time

import pyrealsense2 as rs
from device_state import FOLDER, NAME, device, next_exposure, pictures

READINGS = {rs.stream.accel: (0.0, -9.75, 0.5), rs.stream.gyro: (0.25, 0.0, -0.125)}
IMU_RATES = {rs.stream.accel: (100, 200, 400), rs.stream.gyro: (200, 400)}


def install():
    context = rs.context(json.dumps({"dds": {"enabled": False}}))
    camera = SoftwareCamera(context)

    def same_context(settings):
        assert json.loads(settings)["dds"] == {"enabled": False}
        return context

    rs.context = same_context  # another context would not see the device
    threading.Thread(target=camera.feed, daemon=True).start()


class SoftwareCamera:
    def __init__(self, context):
        self._context, self._pictures, self._device, self._listed = context, pictures(), None, []
        # The context holds a software device only weakly, so it is listed for as long as this list is kept.
        context.set_devices_changed_callback(lambda event: self._listed.append(event.get_new_devices()))
        self._follow_plug(device())

    def _follow_plug(self, now):
        if now.state == "unplugged":
            self._device = None
            self._listed.clear()
        elif self._device is None:
            self._plug_in(now)

    def _plug_in(self, now):
        self._device = rs.software_device()
        self._device.register_info(rs.camera_info.serial_number, now.serial)
        self._device.register_info(rs.camera_info.usb_type_descriptor, now.usb)
        self._colour, self._motion, self._imu_modes = self._device.add_sensor("RGB Camera"), None, []
        stream, lens = rs.video_stream(), rs.intrinsics()
        stream.height, stream.width = lens.height, lens.width = self._pictures.shape[1:3]
        stream.type, stream.fmt, stream.bpp, stream.fps, stream.intrinsics = (
            rs.stream.color,
            rs.format.rgb8,
            3,
            30,
            lens,
        )
        self._mode = self._colour.add_video_stream(stream).as_video_stream_profile()
        if now.has_imu:
            self._motion = self._device.add_sensor("Motion Module")
            for kind, rates in IMU_RATES.items():
                for rate in rates:
                    stream = rs.motion_stream()
                    stream.type, stream.fmt, stream.fps, stream.uid = kind, rs.format.motion_xyz32f, rate, int(kind)
                    self._motion.add_motion_stream(stream)
        self._device.add_to(self._context)

    def feed(self):
        (FOLDER / f"{NAME}.source_thread").write_text(str(threading.get_native_id()))
        while True:
            now = device()
            number = next_exposure(now.rate_hz)
            self._follow_plug(now)
            if now.state in ("on", "imu silent"):
                self._send(number, now)

    def _send(self, number, now):
        def stamped(frame):
            if now.clock == "hardware":
                frame.domain, frame.timestamp = rs.timestamp_domain.hardware_clock, 1000 * (time.monotonic() + 777)
            else:
                frame.domain, frame.timestamp = rs.timestamp_domain.global_time, 1000 * (time.time() - now.delay_s)
            frame.frame_number = number % 2**31
            return frame

        for mode in self._motion.get_active_streams() if self._motion and now.state == "on" else ():
            sample, vector = stamped(rs.software_motion_frame()), rs.vector()
            vector.x, vector.y, vector.z = READINGS[mode.stream_type()]
            sample.data, sample.profile = vector, mode.as_motion_stream_profile()
            self._motion.on_motion_frame(sample)
        frame, picture = stamped(rs.software_video_frame()), self._pictures[number % len(self._pictures)]
        frame.profile, frame.bpp, frame.stride = self._mode, 3, picture.strides[0]
        frame.pixels = picture
        self._colour.on_video_frame(frame)
