"""The hardware's code path, against the simulator as a ROS 2 robot. A loaded machine may make it hold."""

import json
import signal
from contextlib import closing

import numpy as np

from cli.processes import PATIENCE_S, processes_of_session, wait_for
from hw.ros2.ros_robot import STORE
from x2w_hw.ros2 import simulated
from x2w_hw.ros2.message_types import load_type
from x2w_hw.ros2.participant import Participant
from x2w_hw.ros2.settings import Qos
from x2w_proto.modes import Request
from x2w_proto.operator_socket import ask
from x2w_sim.seeds import VALIDATION


def test_demo_policy_drives_the_simulator_over_dds(shell):
    options = ("--sim", "--devices", "ros2-simulator", "--seed", VALIDATION[0], "--report", "fold.json")
    demo = shell.start("x2w-runtime", "--task", "fold", *options)
    _, stderr = demo.communicate(timeout=PATIENCE_S)
    assert demo.returncode == 0, stderr
    assert processes_of_session(demo) == []
    report = json.loads((shell.folder / "fold.json").read_text())
    assert report["limit_violations"] == 0
    assert min(*report["rates_hz"].values(), report["control"]["ticks"], report["policy"]["request_bytes"]) > 0


def test_simulator_is_a_ros_robot_whose_silence_leaves_a_record_that_replays(shell, edited_profile, profile):
    path = edited_profile("[drives]", '[ros2]\ndomain = 7\ninterface = "absent9"\n[drives]')
    simulator = shell.serve("x2w", "sim", "--task", "fold", "--ros2", "--robot", path)
    prefix = simulator.first_line.split()[-1]
    with closing(Participant(simulated.NETWORK)) as participant:

        def listen(topic, type_name):
            reader = participant.reader(f"{prefix}/{topic}", load_type(type_name), Qos())
            return STORE.deserialize_cdr(wait_for(reader.take), type_name)

        state = listen("joint_states", "sensor_msgs/msg/JointState")
        image = listen("camera_0/image_raw", "sensor_msgs/msg/Image")
    assert state.name == list(profile.drive_groups)
    assert (image.width, image.height, image.encoding, image.data.size) == (128, 96, "rgb8", 128 * 96 * 3)
    assert np.ptp(image.data) > 50

    shell.serve("x2w-controller", "--devices", "ros2-simulator", "--robot", path)
    wait_for(lambda: ask(shell.run_dir, Request.STATUS).mode != "disarmed")
    simulator.send_signal(signal.SIGKILL)
    wait_for(lambda: "the state of waist_ankle is stale" in ask(shell.run_dir, Request.STATUS).cause)
    (record,) = wait_for(lambda: list(shell.flights.glob("*.npz")))
    assert "bit for bit" in shell.run("x2w", "replay", record).stdout
