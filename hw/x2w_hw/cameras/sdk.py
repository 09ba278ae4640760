"""Says what to install when a camera's SDK does not load."""

import importlib
import importlib.util
import sys

from x2w_hw.camera_settings import RealSource
from x2w_hw.cameras.driver import CameraError

MODULES = {"realsense": ["pyrealsense2"], "zed": ["pyzed.sl"], "ros2": ["cyclonedds", "rosbags"], "usb": []}
INSTALL_ZED = f"Install Stereolabs' ZED SDK, then run: {sys.executable} /usr/local/zed/get_python_api.py"


def require_sdk(source: RealSource) -> None:
    for module in MODULES[source.kind]:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise CameraError(_remedy(source.kind, module, error)) from error


def _remedy(kind: str, module: str, error: ImportError) -> str:
    is_missing = isinstance(error, ModuleNotFoundError) and error.name in (module, module.partition(".")[0])
    if kind == "zed":
        if not is_missing:
            return f"pyzed.sl does not load: {error}. Check that this user is in the group zed. {INSTALL_ZED}"
        if importlib.util.find_spec("pyzed"):
            return (
                f"this pyzed is PyPI's, which has nothing to do with cameras. Run: pip uninstall pyzed. {INSTALL_ZED}"
            )
        return f"pyzed.sl is not installed, and the pyzed on PyPI is not it. {INSTALL_ZED}"
    if is_missing:
        return f'it needs {module}, from the extra "{kind}". In a clone, run: pip install ".[{kind}]"'
    if "libusb" in str(error):
        return f"{module} needs the system's libusb. Run: sudo apt install libusb-1.0-0"
    return f"{module} does not load: {error}. Install what that names, or reinstall {module}."
