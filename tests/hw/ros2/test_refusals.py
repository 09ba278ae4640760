"""What is refused, and what is said about it."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from hw.ros2.ros_robot import ACME_COMMAND, ACME_STATE, RosRobot, owner_profile
from x2w_hw.drives import open_drives
from x2w_hw.profile import STAND_IN, parse_profile
from x2w_hw.ros2 import identity, simulated
from x2w_hw.wiring import Devices, rewired
from x2w_policy_server.checkpoint_folder import read_contract, resolve_checkpoint
from x2w_proto.errors import ContractError, InputError, X2WError
from x2w_proto.local_messages import DriveCommand, DriveState

CAMERA = {"name": "head", "frame": "head_camera_frame", "width": 64, "height": 64, "vertical_fov": 1.0}
UNFIT = {
    "still has guesses": {"guessed": ["the masses"]},
    "is a guessed robot": {"name": "x2w-stand-in"},
    '"head" is simulated': {"cameras": [CAMERA]},
}


@pytest.mark.parametrize(("problem", "changes"), UNFIT.items())
def test_real_drives_refuse_an_unfit_profile_before_any_writer_exists(opened, tmp_path, monkeypatch, problem, changes):
    profile = owner_profile(**changes)
    robot = opened(RosRobot(profile))
    monkeypatch.setattr(type(robot.participant), "writer", lambda *_: pytest.fail("a writer was made"))
    with pytest.raises(InputError, match=problem):
        open_drives(profile, tmp_path)


def test_profile_for_real_drives_refuses_the_stand_ins_checkpoint(profile):
    real = owner_profile(cameras=[camera.model_dump() for camera in profile.cameras])
    with pytest.raises(ContractError, match='was trained for the robot "x2w-stand-in"'):
        real.require_fit(read_contract(resolve_checkpoint("demo")), "demo")


def test_guesses_may_drive_our_simulator_but_not_whoever_takes_its_place(connect, opened, clock):
    profile = owner_profile(guessed=["the masses"])
    simulator, drives, _ = connect(profile, label=simulated.LABEL)
    assert drives.simulated
    simulator.close()
    clock.now += 1
    opened(RosRobot(profile)).publish()
    drives.read(state := DriveState(profile.drive_count))
    assert state.stamp <= clock.now - 1
    assert "is not from the simulator" in drives.problem


def test_simulators_state_does_not_excuse_commands_to_another_subscriber(opened, tmp_path):
    profile = owner_profile(guessed=["the masses"])
    opened(RosRobot(profile, label=simulated.LABEL))
    opened(RosRobot(profile)).writers.clear()
    with pytest.raises(InputError, match="still has guesses"):
        open_drives(profile, tmp_path)


def test_read_only_drives_take_guesses_and_make_no_writer(connect):
    profile = owner_profile(guessed=["the masses"])
    robot, drives, _ = connect(profile, read_only=True)
    drives.write(DriveCommand(profile.drive_count))
    assert (drives.simulated, drives.problem, robot.commands()) == (False, "", [])
    assert robot.participant.publishers(profile.drives.command[0].topic) == []


@pytest.mark.parametrize("read_only", [False, True])
def test_simulators_socket_gets_no_command_from_read_only_drives(profile, tmp_path, monkeypatch, read_only):
    sent = []
    monkeypatch.setattr("x2w_hw.drives.connect", lambda *_: SimpleNamespace(send=sent.append))
    open_drives(profile, tmp_path, read_only=read_only).write(DriveCommand(profile.drive_count))
    assert len(sent) == (not read_only)


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize(
    ("side", "change", "reliability", "problem"),
    [
        ("state", {"topic": "/misspelt"}, "best_effort", "/misspelt has no publisher in domain 230 on lo"),
        ("state", ACME_STATE, "best_effort", "has the type sensor_msgs/msg/JointState, not acme_msgs/msg/JointArray"),
        ("state", {"qos": {"reliability": "reliable"}}, "best_effort", 'Set reliability = "best_effort"'),
        ("command", {"topic": "/misspelt_too"}, "best_effort", "/misspelt_too has no subscriber"),
        ("command", ACME_COMMAND, "best_effort", "has the type sensor_msgs/msg/JointState, not acme_msgs"),
        ("command", {"qos": {"reliability": "best_effort"}}, "reliable", 'Set reliability = "reliable"'),
    ],
)
def test_mismatch_is_named_and_nothing_is_armed(opened, clock, tmp_path, read_only, side, change, reliability, problem):
    theirs = owner_profile()
    robot = opened(RosRobot(theirs, reliability=reliability))
    entries = {name: [{"topic": getattr(theirs.drives, name)[0].topic}] for name in ("state", "command")}
    entries[side][0] |= change
    drives, state = opened(open_drives(owner_profile(**entries), tmp_path, read_only=read_only)), DriveState(25)
    for _ in range(30):
        clock.now += 0.1
        robot.publish()
        drives.read(state)
    assert problem in drives.problem
    assert (state.stamp > 0) == (read_only and side == "command")


def fields(entry, **changes):
    return [entry | {"fields": entry["fields"] | changes}]


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"ros2": None}, r"need a section \[ros2\]"),
        ({"ros2": {"domain": 0}}, "ros2.interface: Field required"),
        ({"ros2": {"domain": 0, "interface": "${ANY}"}}, "not the name of a network interface"),
        ({"ros2": {"domain": 0, "interface": "absent9"}}, 'names the interface "absent9", but this machine has'),
        ({"command": []}, r"need a \[\[drives.state\]\] and a \[\[drives.command\]\]"),
        ({"state": [{"topic": "joint_states"}]}, "not a full topic name"),
        ({"state": [{"joints": ["waist"]}]}, '"head_yaw" is in 0 of the drives\' state topics'),
        ({"command": [{}, {"joints": ["head"]}]}, '"head_yaw" is in 2 of the drives\' command topics'),
        ({"command": [{"joints": ["tail"]}]}, '"tail", which is no joint'),
        ({"command": [{"fields": {"name": "name", "velocity": "velocity"}}]}, "needs fields.position"),
        ({"command": [{"fields": {"position": "position", "velocity": "velocity"}}]}, "must give the order"),
        ({"command": fields(ACME_COMMAND, damping=None)}, "with stiffness needs"),
        ({"command": fields(ACME_COMMAND, damping="joints.stiffness")}, "given two meanings"),
        ({"command": fields(ACME_COMMAND, damping="joints.mode")}, "is a uint8, and must be one of float64"),
        ({"command": [ACME_COMMAND | {"constants": {"joints.mode": 300}}]}, "does not fit its field"),
        ({"command": [ACME_COMMAND | {"constants": {"flags": True}}]}, "has 3 items"),
        ({"state": [ACME_STATE | {"max_temperature": None}]}, "needs both"),
        ({"state": fields(ACME_STATE, position="joints.q")}, "acme_msgs/msg/Joint has name, position"),
        ({"state": fields(ACME_STATE, name="header.frame_id")}, "lies in 0 arrays"),
        ({"state": [{"type": "acme_msgs/Absent"}]}, "no Absent.msg defines it"),
        ({"drives": {"packages": ["nowhere"]}}, "there is no .msg file in"),
    ],
)
def test_bad_settings_are_refused_by_name(tmp_path, changes, problem):
    with pytest.raises(InputError, match=problem):
        open_drives(owner_profile(**changes), tmp_path)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("float64", "not a message definition"),
        ("Odd inner", "contains itself"),
        ("Lost inner", "which odd/msg/Odd uses"),
    ],
)
def test_bad_message_file_is_refused_by_name(tmp_path, text, problem):
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd" / "Odd.msg").write_text(text)
    with pytest.raises(InputError, match=problem):
        open_drives(owner_profile([{"type": "odd/Odd"}], drives={"packages": [str(tmp_path / "odd")]}), tmp_path)


def test_rewiring_leaves_nothing_real_and_no_two_wirings_can_connect(tmp_path):
    camera = CAMERA | {"source": {"kind": "ros2", "topic": "/robot/head"}}
    real = owner_profile(ros2={"domain": 7, "interface": "robot0"}, cameras=[camera])
    wired = [rewired(real, devices, tmp_path) for devices in Devices]
    wired.append(rewired(real, Devices.ROS2_SIMULATOR, tmp_path / "another"))
    assert len({profile.signature for profile in [*wired, owner_profile(cameras=[CAMERA])]}) == 5
    for profile in wired[1:]:
        recorded = profile.model_dump(exclude_unset=True)  # as a flight record keeps it
        assert parse_profile(recorded, STAND_IN).signature == profile.signature
        assert not any(word in str(recorded) for word in ("robot0", "/robot/head", real.drives.command[0].topic))
    assert (wired[2].ros2.interface, wired[2].simulated_cameras) == ("lo", ["head"])


def test_absent_simulator_is_named(profile, tmp_path, monkeypatch):
    monkeypatch.setattr(identity, "DISCOVERY_S", 0.05)
    with pytest.raises(X2WError, match="Start `x2w sim --ros2` first"):
        open_drives(rewired(profile, Devices.ROS2_SIMULATOR, tmp_path), tmp_path)


def test_profiles_load_without_the_extra():
    code = "import sys, x2w_hw.drives, x2w_hw.wiring; sys.exit(bool({'cyclonedds', 'rosbags'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
