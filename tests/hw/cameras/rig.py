"""Real cameras' processes on doubled devices, which a test can stall, unplug and restore."""

import json
import os
import shutil
import time
from pathlib import Path

import numpy as np

from hw.cameras.publisher import ROS2, Publisher
from x2w_hw.cameras import open_cameras
from x2w_hw.profile import STAND_IN, parse_profile
from x2w_proto.toml_file import read_toml

DOUBLES = Path(__file__).parent / "doubles"
WIDTH, HEIGHT = 160, 90
GIVE_UP_S = 40.0
KINDS = {
    "realsense": {"kind": "realsense", "serial": "0123", "imu": True},
    "zed_x_mini": {"kind": "zed", "model": "x_mini", "serial": 51},
    "zed_x_one": {"kind": "zed", "model": "x_one_gs", "serial": 301},
    "ros2_raw": {"kind": "ros2", "topic": f"/test_{os.getpid()}/image_raw"},
    "ros2_compressed": {"kind": "ros2", "topic": f"/test_{os.getpid()}/compressed", "compressed": True},
    "usb_mjpg": {"kind": "usb", "serial": "A1"},
    "usb_yuyv": {"kind": "usb", "serial": "B2", "format": "YUYV"},
}
HEALTHY = {"state": "on", "rate_hz": 30, "delay_s": 0.0, "usb": "3.2", "has_imu": True, "clock": "wall"}
HEALTHY |= {"on_open": "SUCCESS", "on_grab": "SUCCESS"}


def red_patch(width=WIDTH, height=HEIGHT):
    """Red in the top left quarter, on blue."""
    picture = np.full((height, width, 3), (20, 40, 200), np.uint8)
    picture[: height // 2, : width // 2] = 220, 30, 30
    return picture


def shows_red_patch(picture):
    height, width, _ = picture.shape
    found = picture[[height // 4, height // 4, 3 * height // 4], [width // 4, 3 * width // 4, width // 4]]
    return np.allclose(found, [(220, 30, 30), (20, 40, 200), (20, 40, 200)], atol=15, rtol=0)


def live_pictures():
    """Each a little brighter, as no sensor gives the same picture twice."""
    return np.stack([red_patch() + np.uint8(shade) for shade in range(7)])


def until(condition, describe=lambda: ""):
    give_up_at = time.monotonic() + GIVE_UP_S
    while not (result := condition()):
        assert time.monotonic() < give_up_at, describe()
        time.sleep(0.005)
    return result


def profile_with(sources, size=(WIDTH, HEIGHT)):
    lens = {"frame": "head_camera_frame", "width": size[0], "height": size[1], "vertical_fov": 1.0}
    cameras = [{"name": name, "source": source, **lens} for name, source in sources.items()]
    return parse_profile(read_toml(STAND_IN, "profile") | {"cameras": cameras, "ros2": ROS2.model_dump()}, STAND_IN)


def capture_processes(parent=None):
    """Process ids by the names of their cameras."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            arguments, status = (process / "cmdline").read_text().split("\0"), (process / "stat").read_text()
        except (OSError, UnicodeDecodeError):
            continue
        if "x2w_hw.cameras.capture" in arguments and status.rpartition(")")[2].split()[1] == str(parent or os.getpid()):
            found[json.loads(arguments[-3])["name"]] = int(process.name)
    return found


class Rig:
    """Set `environment` for the cameras' processes, then `open`."""

    def __init__(self, folder, sources, pictures=None, size=(WIDTH, HEIGHT)):
        self.folder, self.profile, self.cameras = folder, profile_with(sources, size), None
        self.environment = {"CAMERA_RIG": str(folder), "PYTHONPATH": str(DOUBLES)}
        self._sources, self._publishers, self._nodes, self._next_node = sources, {}, {}, 0
        pictures = live_pictures() if pictures is None else pictures
        for name, source in sources.items():
            np.save(folder / f"{name}.npy", pictures)
            if source["kind"] == "ros2":
                self._publishers[name] = Publisher(source["topic"], source.get("compressed", False), pictures)
            self.set(name)

    def open(self):
        self.cameras = open_cameras(self.profile, self.folder)
        return self

    def close(self):
        if self.cameras:
            self.cameras.close()
        for publisher in self._publishers.values():
            publisher.close()

    def set(self, name, **faults):
        """The device becomes healthy but for these."""
        source = self._sources[name]
        model = {"x_mini": "ZED_XM", "x_one_gs": "ZED_XONE_GS"}.get(source.get("model"))
        device = HEALTHY | {"serial": source.get("serial"), "model": model} | faults
        if name in self._publishers:
            self._publishers[name].device = device
        if source["kind"] == "usb" and device["state"] == "unplugged":
            for node in self._nodes.pop(name, ()):
                shutil.rmtree(self.folder / "video4linux" / node)
        elif source["kind"] == "usb":
            self._nodes[name] = self._nodes.get(name) or self.plug_usb(name, device["serial"])
            device["node"] = self._nodes[name][0]
        (self.folder / "next").write_text(json.dumps(device))
        (self.folder / "next").replace(self.folder / f"{name}.json")

    def plug_usb(self, port, serial):
        """As the kernel lays it out: a node for pictures and one for metadata, with new numbers each time."""
        interface = self.folder / "usb" / port / f"{port}:1.0"
        for folder in (interface, self.folder / "dev", self.folder / "video4linux"):
            folder.mkdir(parents=True, exist_ok=True)
        (interface.parent / "serial").write_text(f"{serial}\n")
        nodes = [f"video{self._next_node + 1 - index}" for index in range(2)]
        self._next_node += 2
        for index, node in enumerate(nodes):
            (self.folder / "dev" / node).touch()
            (entry := self.folder / "video4linux" / node).mkdir()
            (entry / "index").write_text(f"{index}\n")
            (entry / "device").symlink_to(interface)
        return nodes

    def problem(self, name, words):
        """Waits for a problem that has these words."""
        return until(lambda: words in (found := self.cameras.problems().get(name, "")) and found, self._describe)

    def fresh_frame(self, name):
        """Waits for a frame from after now, with no problem but what a busy computer does to the rate."""
        since = time.monotonic()

        def frame():
            found, problem = self.cameras.latest().get(name), self.cameras.problems().get(name, "")
            return found and found.captured_at > since and (not problem or "frames a second" in problem) and found

        return until(frame, self._describe)

    def _describe(self):
        return str(self.cameras.problems())
