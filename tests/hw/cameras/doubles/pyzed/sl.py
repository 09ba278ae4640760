"""A strict double of `pyzed.sl`: documented members only, one image buffer, and failures that are returned."""

import threading
import time
from dataclasses import dataclass, field
from enum import Enum

import cv2
import numpy as np
from device_state import FOLDER, NAME, device, next_exposure, pictures

ERROR_CODE = Enum(
    "ERROR_CODE",
    "SENSOR_CONFIGURATION_CHANGED POTENTIAL_CALIBRATION_ISSUE CONFIGURATION_FALLBACK SENSORS_DATA_REQUIRED "
    "CORRUPTED_FRAME CAMERA_REBOOTING SUCCESS FAILURE NO_GPU_COMPATIBLE NOT_ENOUGH_GPU_MEMORY CAMERA_NOT_DETECTED "
    "SENSORS_NOT_INITIALIZED SENSORS_NOT_AVAILABLE INVALID_RESOLUTION CALIBRATION_FILE_NOT_AVAILABLE "
    "CANNOT_START_CAMERA_STREAM CAMERA_EXCEEDS_BANDWIDTH DRIVER_FAILURE",
    start=-6,
)
MODEL = Enum("MODEL", "ZED_X ZED_XM ZED_XONE_GS")
RESOLUTION = Enum("RESOLUTION", "HD1200 HD1080 HD720 SVGA VGA AUTO")
DEPTH_MODE = Enum("DEPTH_MODE", "NONE NEURAL")
FLIP_MODE = Enum("FLIP_MODE", "OFF ON AUTO")
VIEW = Enum("VIEW", "LEFT")
MEM = Enum("MEM", "CPU")
TIME_REFERENCE = Enum("TIME_REFERENCE", "IMAGE CURRENT")
_SIZES = {RESOLUTION.HD1200: (1920, 1200), RESOLUTION.HD1080: (1920, 1080), RESOLUTION.SVGA: (960, 600)}
_strict = dataclass(slots=True)  # an unknown attribute raises


@_strict
class Resolution:
    width: int = 0
    height: int = 0


@_strict
class DeviceProperties:
    serial_number: int
    camera_model: MODEL


@_strict
class CameraConfiguration:
    resolution: Resolution
    fps: float


@_strict
class CameraInformation:
    camera_configuration: CameraConfiguration


@_strict
class Timestamp:
    data_ns: int

    def get_nanoseconds(self):
        return self.data_ns


@_strict
class InitParametersOne:
    camera_resolution: RESOLUTION = field(default=RESOLUTION.AUTO, init=False)
    camera_fps: int = field(default=0, init=False)
    async_grab_camera_recovery: bool = field(default=False, init=False)
    _serial: int = field(default=0, init=False)

    def set_from_serial_number(self, serial_number):
        if not isinstance(serial_number, int):
            raise TypeError("an integer is required")
        self._serial = serial_number


@_strict
class InitParameters(InitParametersOne):
    depth_mode: DEPTH_MODE = DEPTH_MODE.NEURAL
    camera_image_flip: FLIP_MODE = FLIP_MODE.AUTO
    camera_disable_self_calib: bool = False


@_strict
class Mat:
    _buffer: np.ndarray | None = field(default=None, init=False)

    def get_data(self, memory_type=MEM.CPU, deep_copy=False):
        return self._buffer.copy() if deep_copy else self._buffer[:]


class _Device:
    __slots__ = ("_configuration", "_is_corrupt", "_number", "_parameters", "_pictures", "_stamp_ns")

    @classmethod
    def get_device_list(cls):
        now = device()
        is_listed = now.state != "unplugged" and MODEL[now.model] in cls._MODELS
        return [DeviceProperties(now.serial, MODEL[now.model])] if is_listed else []

    def open(self, parameters):
        assert type(parameters) is self._PARAMETERS
        assert getattr(parameters, "depth_mode", DEPTH_MODE.NONE) is DEPTH_MODE.NONE, "depth would take the GPU"
        now = device()
        if parameters._serial != now.serial or not self.get_device_list():
            return ERROR_CODE.CAMERA_NOT_DETECTED
        if parameters.camera_resolution not in _SIZES:
            return ERROR_CODE.INVALID_RESOLUTION
        self._configuration = CameraConfiguration(Resolution(*_SIZES[parameters.camera_resolution]), now.rate_hz)
        self._parameters, self._pictures = parameters, [cv2.cvtColor(each, cv2.COLOR_RGB2BGRA) for each in pictures()]
        return ERROR_CODE[now.on_open]

    def close(self):
        (FOLDER / f"{NAME}.closed").touch()

    def get_camera_information(self):
        return CameraInformation(self._configuration)

    def _grab(self):
        number, now = next_exposure(self._configuration.fps), device()
        if now.state == "hung" or (now.state == "stalled" and not self._parameters.async_grab_camera_recovery):
            threading.Event().wait()
        if now.state in ("stalled", "unplugged"):
            return ERROR_CODE.CAMERA_REBOOTING if now.state == "stalled" else ERROR_CODE.CAMERA_NOT_DETECTED
        if now.state != "repeating":
            self._number, self._stamp_ns = number, time.time_ns() - round(now.delay_s * 1e9)
        self._is_corrupt = now.on_grab == "CORRUPTED_FRAME"
        return ERROR_CODE[now.on_grab]

    def get_timestamp(self, time_reference):
        return Timestamp(self._stamp_ns if time_reference is TIME_REFERENCE.IMAGE else time.time_ns())

    def retrieve_image(self, mat, view=VIEW.LEFT, mem_type=MEM.CPU, resolution=None, /):
        native = self._configuration.resolution
        size = resolution or native
        if size.width > native.width or size.height > native.height:
            return ERROR_CODE.INVALID_RESOLUTION
        picture = self._pictures[self._number % len(self._pictures)]
        mat._buffer = cv2.resize(picture, (size.width, size.height), dst=mat._buffer)
        if self._is_corrupt:
            mat._buffer[:] = 0, 255, 0, 255
        return ERROR_CODE.SUCCESS


class Camera(_Device):
    __slots__ = ()
    _MODELS, _PARAMETERS = (MODEL.ZED_X, MODEL.ZED_XM), InitParameters

    def grab(self, runtime_parameters=None, /):
        return self._grab()


class CameraOne(_Device):
    __slots__ = ()
    _MODELS, _PARAMETERS = (MODEL.ZED_XONE_GS,), InitParametersOne

    def grab(self):
        return self._grab()
