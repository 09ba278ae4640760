"""A ZED X Mini's left image, or a ZED X One GS's, rectified, through Stereolabs' SDK."""

import time
from functools import partial
from typing import Any

from pyzed import sl

from x2w_hw.camera_settings import ZED_MODES, Camera, ZedSource, zed_mode
from x2w_hw.cameras.clocks import WallClock
from x2w_hw.cameras.driver import WAIT_S, CameraError, Shot, Shots, listing
from x2w_hw.cameras.pixels import write_pixels
from x2w_proto.arrays import Image

MODELS = {"x_mini": "ZED_XM", "x_one_gs": "ZED_XONE_GS"}
# By name, since the numbers vary by release. Two other warnings, REBOOTING and CORRUPTED_FRAME, bring no good image.
GOOD = (
    "SUCCESS",
    "SENSORS_DATA_REQUIRED",
    "CONFIGURATION_FALLBACK",
    "POTENTIAL_CALIBRATION_ISSUE",
    "SENSOR_CONFIGURATION_CHANGED",
)
RESTART_DAEMON = "Check its cable, and run: sudo systemctl restart zed_x_daemon"
REMEDIES = {
    "CAMERA_REBOOTING": "The SDK is reconnecting it. If this lasts, check its cable.",
    "CORRUPTED_FRAME": "Check its cable, and that nothing covers the lens.",
    "CANNOT_START_CAMERA_STREAM": "End any other program that uses it.",
    "CALIBRATION_FILE_NOT_AVAILABLE": "Open it once in ZED_Explorer with internet access, which fetches that file.",
    "CAMERA_EXCEEDS_BANDWIDTH": "Lower its size or `rate_hz`, or move it to another port of the capture card.",
}


def zed_shots(camera: Camera, source: ZedSource) -> Shots:
    kind = sl.Camera if source.model == "x_mini" else sl.CameraOne
    _require_listed(kind, source)
    zed, mat, clock = kind(), sl.Mat(), WallClock()
    try:
        _require_good("opening it", zed.open(_parameters(camera, source)))
        _require_mode(zed.get_camera_information().camera_configuration, camera, source)
        write = partial(_retrieve, zed, mat, sl.Resolution(camera.width, camera.height))
        while True:
            code = zed.grab()
            if code.name in GOOD:
                stamp_s = zed.get_timestamp(sl.TIME_REFERENCE.IMAGE).get_nanoseconds() / 1e9
                yield Shot(clock.captured_at(stamp_s), write)
            elif code.name == "CORRUPTED_FRAME":
                yield _failure("grabbing a frame", code)
            elif code.name in ("CAMERA_REBOOTING", "FAILURE"):
                yield _failure("grabbing a frame", code)
                time.sleep(WAIT_S)  # these come back at once
            else:
                raise _failure("grabbing a frame", code)
    finally:
        zed.close()


def _require_listed(kind: Any, source: ZedSource) -> None:
    """Opening a ZED X One that is not there has no time limit."""
    models = {device.serial_number: device.camera_model.name for device in kind.get_device_list()}
    if source.serial not in models:
        raise CameraError(
            f"no ZED of the model {source.model} with the serial {source.serial} is plugged in "
            f"(found: {listing([str(serial) for serial in models])}). Check `model` and `serial`. {RESTART_DAEMON}"
        )
    if models[source.serial] != MODELS[source.model]:
        raise CameraError(
            f"the serial {source.serial} is a {models[source.serial]}, not a {MODELS[source.model]}. "
            "Correct `model` or `serial`."
        )


def _parameters(camera: Camera, source: ZedSource) -> Any:
    if source.model == "x_mini":
        parameters = sl.InitParameters()
        parameters.depth_mode = sl.DEPTH_MODE.NONE
        # Either would make the picture depend on how the camera stood when it was opened.
        parameters.camera_image_flip, parameters.camera_disable_self_calib = sl.FLIP_MODE.OFF, True
    else:
        parameters = sl.InitParametersOne()
    parameters.set_from_serial_number(source.serial)
    parameters.camera_resolution, parameters.camera_fps = getattr(sl.RESOLUTION, zed_mode(camera)), source.rate_hz
    parameters.async_grab_camera_recovery = True  # or `grab` blocks while the SDK reconnects
    return parameters


def _require_mode(configuration: Any, camera: Camera, source: ZedSource) -> None:
    """The SDK falls back to another mode by itself, which may have another field of view."""
    found = configuration.resolution.width, configuration.resolution.height, round(configuration.fps)
    wanted = *ZED_MODES[zed_mode(camera)], source.rate_hz
    if found != wanted:
        runs, needed = (f"{width}×{height} at {rate_hz} Hz" for width, height, rate_hz in (found, wanted))
        raise CameraError(f"it runs {runs}, but the profile needs {needed}. {REMEDIES['CAMERA_EXCEEDS_BANDWIDTH']}")


def _retrieve(zed: Any, mat: Any, size: Any, rgb: Image) -> None:
    _require_good("retrieving a frame", zed.retrieve_image(mat, sl.VIEW.LEFT, sl.MEM.CPU, size))
    write_pixels(mat.get_data(), "bgra8", rgb)  # a bare view, which the next retrieval overwrites


def _require_good(doing: str, code: Any) -> None:
    if code.name not in GOOD:
        raise _failure(doing, code)


def _failure(doing: str, code: Any) -> CameraError:
    return CameraError(f"{doing} gave {code.name}. {REMEDIES.get(code.name, RESTART_DAEMON)}")
