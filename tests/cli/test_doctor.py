"""`x2w doctor` on a sound set-up and on broken ones. Each run has several faults, and must name them all."""

import ctypes
import json
import resource
import shutil
import subprocess
from contextlib import closing

import numpy as np
import PIL.Image
import pytest

from cli.processes import BIN
from runtime.servers import Server
from x2w_controller.checkup import judge_jitter
from x2w_hw.checkup import judge_camera, judge_drives
from x2w_proto.certificates import make_certificates
from x2w_proto.local_messages import POSITION, DriveState
from x2w_runtime import checkup
from x2w_sim.link_proxy import LinkProxy

PR_CAPBSET_DROP, CAP_IPC_LOCK, CAP_SYS_NICE = 24, 14, 23


def without_privileges():
    for limit in (resource.RLIMIT_RTPRIO, resource.RLIMIT_MEMLOCK):
        resource.setrlimit(limit, (0, 0))
    for capability in (CAP_IPC_LOCK, CAP_SYS_NICE):  # only root has these to lose
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, capability)


def doctor(shell, *options, **more):
    command = [BIN / "x2w", "doctor", "--json", "--seconds", 0.5, "--run-dir", shell.run_dir, *options]
    result = subprocess.run(list(map(str, command)), cwd=shell.folder, capture_output=True, text=True, **more)
    assert "Traceback" not in result.stderr, result.stderr
    findings = json.loads(result.stdout)
    assert result.returncode == (not all(each["passed"] for each in findings))
    return {each["subject"]: ("ok: " if each["passed"] else "FAIL: ") + each["detail"] for each in findings}


def assert_named(found, causes):
    for subject, cause in causes.items():
        assert found[subject].startswith("FAIL"), found[subject]
        assert cause in found[subject]


@pytest.fixture
def fitting(profile):
    with closing(Server(np.zeros(25), profile.contract)) as server:
        yield server


def test_sound_set_up_is_measured_and_pictured_and_takes_the_services_settings(shell, fitting):
    shell.serve("x2w", "sim", "--task", "fold")
    (shell.folder / "x2w.env").write_bytes(f'# settings\r\nX2W_SERVER = "{fitting.address}"\r\n'.encode())
    found = doctor(shell, "--config", "x2w.env", "--flight-dir", "flights")
    for subject in ("profile", "certificates", "picture"):
        assert found[subject].startswith("ok")
    # Rates and delays depend on the machine's load, so only their presence is checked.
    assert "first fits" in found[f"server {fitting.address}"]
    assert all("Hz" in found[f"camera {name}"] for name in ("head", "left_wrist", "right_wrist"))
    assert {"drives", "disk", "real-time privileges", "wake-up jitter"} < found.keys()
    sheet = np.asarray(PIL.Image.open(shell.folder / "cameras.png"))
    assert all(tile[:40].max() == 255 and tile[40:].std() > 10 for tile in np.split(sheet, 3, axis=1))


def test_absent_devices_and_sdk_are_named(shell, edited_profile):
    path = edited_profile('kind = "simulator"', 'kind = "ros2"')
    sources = {
        "head": 'kind = "realsense", serial = "123"',
        "left_wrist": 'kind = "zed", model = "x_mini", serial = 5',
        "right_wrist": 'kind = "usb", serial = "ABC"',
    }
    text = path.read_text()
    for name, source in sources.items():
        line = next(line for line in text.splitlines() if f'{{ name = "{name}", frame' in line and "fov" in line)
        camera = f'name = "{name}", frame = {line.split("frame = ")[1].split(",")[0]}, width = 1280, height = 720'
        text = text.replace(line, f"{{ {camera}, vertical_fov = 1.0, source = {{ {source} }} }},")
    topics = '[[drives.state]]\ntopic = "/nobody/state"\n[[drives.command]]\ntopic = "/nobody/command"\n'
    path.write_text(f'{text}\n{topics}[ros2]\ndomain = 97\ninterface = "lo"\n')
    (gone := Server()).close()
    found = doctor(shell, "--robot", path, "--server", gone.address)
    causes = {
        "camera head": "123",
        "camera left_wrist": "ZED SDK",
        "camera right_wrist": "ABC",
        "drives": "/nobody/state",
    }
    assert_named(found, causes | {f"server {gone.address}": "Start one with"})


def test_unfit_profile_pose_server_and_user_are_named(shell, edited_profile):
    shell.serve("x2w", "sim", "--task", "fold")
    path = edited_profile("\ntimeout_s = 0.1", "")
    path.write_text(path.read_text().replace("home = 1.2, range = [0.0, 2.2]", "home = 0.2, range = [0.0, 0.5]"))
    path.write_text(path.read_text().replace("state_timeout_s = 0.25", "state_timeout_s = 0.5"))
    with closing(Server()) as other:
        found = doctor(shell, "--robot", path, "--server", other.address, preexec_fn=without_privileges)
    causes = {"profile": "wheels would run on", "drives": "waist_knee is at 1.", "real-time privileges": "rtprio 80"}
    assert_named(found, causes | {f"server {other.address}": 'trained for the robot "toy"'})


def test_misspelt_profile_expiring_certificate_and_unusable_folder_are_named(shell, edited_profile):
    make_certificates(shell.folder / "certs", [], ["robot"], days=3)
    (shell.folder / "file").touch()
    path = edited_profile("on_timeout", "on_time_out")
    found = doctor(shell, "--robot", path, "--certs", "certs/robots/robot", "--flight-dir", "file/flights")
    assert_named(found, {"profile": "on_time_out", "certificates": "Renew them", "disk": "not a folder"})


def test_slow_link_and_full_disk_are_named(profile, fitting, tmp_path, monkeypatch):
    monkeypatch.setattr(checkup, "REQUESTS", 1)
    with closing(LinkProxy(fitting.port)) as proxy:
        proxy.delay_s = 0.25
        finding = checkup.check_server(profile, proxy.address, None, {})
    assert (finding.passed, "allows 467. Use a better link" in finding.detail) == (False, True)
    usage = shutil.disk_usage(tmp_path)._replace(free=10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert checkup.check_disk(tmp_path / "flights")[1:] == (
        False,
        f"0.1 GB are free for {tmp_path}/flights. Free at least 2 GB.",
    )


@pytest.mark.parametrize(
    ("measured", "cause"),
    [
        ((30, 0.03, False, 200), ""),
        ((15, 0.03, False, 200), "It should give 30 Hz"),
        ((30, 0.2, False, 200), "Frames must be under 150 ms"),
        ((30, 0.03, False, 2), "Its picture is black"),
        ((30, 0.03, True, 200), "Its picture never changes"),
    ],
)
def test_camera_is_judged_by_rate_age_and_picture(measured, cause):
    *figures, brightness = measured
    verdict = judge_camera(*figures, np.full((2, 2, 3), brightness), 30)
    assert (verdict.startswith(cause), bool(verdict)) == (True, bool(cause))


def test_drives_and_wake_ups_are_judged_by_their_worst(profile):
    state = DriveState(25)
    state.stamp, state.values[POSITION, :22] = 1.0, profile.per_joint("home")
    assert judge_drives(profile, state, 0.01) == ""
    assert "silent for 0.30 s" in judge_drives(profile, state, 0.3)
    assert [judge_jitter([20.0] * 95 + [late] * 5, 1).passed for late in (100.0, 900.0)] == [True, False]
