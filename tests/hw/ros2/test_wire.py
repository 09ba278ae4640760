"""Our bytes against rosbags' codec, in both directions."""

import gc
import math
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.serde import SerdeError

from hw.ros2.ros_robot import ACME_COMMAND, ACME_STATE, FILES, STORE, VALUES, encode, make, owner_profile
from x2w_hw.ros2 import wall_clock
from x2w_hw.ros2.cdr import MalformedError, locate, serialise
from x2w_hw.ros2.decoder import Decoder
from x2w_hw.ros2.message_types import load_type
from x2w_hw.ros2.participant import Participant
from x2w_hw.ros2.settings import Qos
from x2w_proto.local_messages import DAMPING, EFFORT, POSITION, STIFFNESS, VELOCITY, DriveCommand

JOINTS = 22
either_state = pytest.mark.parametrize("state", [{}, ACME_STATE], ids=["JointState", "structs"])


def random_command(profile):
    command = DriveCommand(profile.drive_count)
    command.values[:], command.stamp = np.random.default_rng(0).normal(size=command.values.shape), 5.0
    return command


@either_state
def test_joints_are_matched_by_name_while_their_order_changes_with_every_message(connect, state):
    robot, _, exchange = connect(owner_profile([state]))
    random = np.random.default_rng(0)
    robot.names[0].append("a_joint_that_the_profile_lacks")
    for _ in range(30):
        robot.values[:] = random.normal(size=robot.values.shape)
        random.shuffle(robot.names[0])
        assert np.array_equal(exchange().values, robot.values)


@either_state
def test_swap_of_two_names_of_one_length_is_noticed(connect, state):
    robot, _, exchange = connect(owner_profile([state]))
    names = robot.names[0]
    first, second = names.index("waist_hip"), names.index("waist_yaw")
    names[first], names[second] = names[second], names[first]
    assert np.array_equal(exchange().values, robot.values)


def test_two_publishers_may_share_a_topic(connect, clock):
    robot, _, exchange = connect(owner_profile())
    other_half, robot.names[0] = robot.names[0][:10], robot.names[0][10:]
    robot.values += 0.25
    robot.writers[0].write(encode(robot.state("sensor_msgs/msg/JointState", other_half)))
    assert np.array_equal((state := exchange()).values, robot.values)
    assert state.stamp == clock.now


def test_joint_state_may_leave_effort_empty_but_not_velocity(connect, clock):
    robot, drives, exchange = connect(owner_profile())
    names, robot.names[0] = robot.names[0], []
    for emptied, is_usable in (("effort", True), ("velocity", False)):
        clock.now, robot.clock = clock.now + 1, robot.clock + 1
        message = robot.state("sensor_msgs/msg/JointState", names)
        setattr(message, emptied, np.zeros(0))
        robot.writers[0].write(encode(message))
        assert (exchange().stamp == clock.now) == is_usable
    assert 'has 0 values of "velocity" for 25 names' in drives.problem


def test_owners_command_carries_the_whole_impedance_with_rising_stamps(connect):
    profile = owner_profile([ACME_STATE], [ACME_COMMAND])
    robot, drives, _ = connect(profile)
    drives.write(command := random_command(profile))
    drives.write(command)
    first, second = robot.commands()
    assert [(joint.name, joint.mode) for joint in first.joints] == [(name, 3) for name in robot.all_names]
    sent = np.array([[getattr(joint, field) for joint in first.joints] for field in (*VALUES, "stiffness", "damping")])
    assert np.array_equal(sent[POSITION, :JOINTS], command.values[POSITION, :JOINTS])
    assert np.array_equal(sent[[VELOCITY, EFFORT]], command.values[[VELOCITY, EFFORT]])
    assert np.array_equal(sent[[STIFFNESS, DAMPING]], command.values[[STIFFNESS, DAMPING]].astype(np.float32))
    assert (first.header.frame_id, first.header.sequence, second.header.sequence) == ("base", 0, 1)
    assert (second.header.stamp.sec, second.header.stamp.nanosec) > (first.header.stamp.sec, first.header.stamp.nanosec)


def test_joint_state_command_has_no_effort_and_leaves_the_wheels_where_they_are(connect):
    profile = owner_profile()
    robot, drives, exchange = connect(profile)
    for angles in ([7.0, 8.0, 9.0], [math.nan, 0.0, 0.0]):
        robot.values[POSITION, JOINTS:] = angles
        exchange()
        drives.write(command := random_command(profile))
        (sent,) = robot.commands()
        assert (sent.name, sent.effort.size) == (robot.all_names, 0)
        assert sent.position.tolist() == [*command.values[POSITION, :JOINTS], 7.0, 8.0, 9.0]
        assert np.array_equal(sent.velocity, command.values[VELOCITY])


def test_arms_waist_and_wheels_may_have_topics_and_types_of_their_own(connect, profile):
    upper = ["left_arm", "right_arm", "left_gripper", "right_gripper", "head"]
    wheels = {"type": "std_msgs/Float64MultiArray", "fields": {"velocity": "data"}}
    split = owner_profile(
        [ACME_STATE | {"joints": upper}, {"joints": ["waist", "wheels"]}],
        [ACME_COMMAND | {"joints": upper}, {"joints": ["waist"]}, wheels | {"joints": profile.layout.wheels[::-1]}],
    )
    robot, drives, exchange = connect(split)
    robot.values[:] = np.arange(75).reshape(3, 25)
    assert np.array_equal(exchange().values, robot.values)
    drives.write(command := random_command(split))
    (arms,), (waist,), (base,) = (robot.commands(topic) for topic in range(3))
    assert {joint.name: joint.position for joint in arms.joints} == dict(
        zip(robot.all_names[4:JOINTS], command.values[POSITION, 4:JOINTS], strict=True)
    )
    assert (waist.name, waist.position.tolist()) == (robot.all_names[:4], command.values[POSITION, :4].tolist())
    assert np.array_equal(base.data, command.values[VELOCITY, JOINTS:][::-1])


def test_wheel_angles_that_wrap_count_on(connect):
    robot, _, exchange = connect(owner_profile(drives={"wheel_angle_span": math.tau}))
    for angle in range(20):
        robot.values[POSITION, -1] = math.remainder(angle, math.tau)
        assert exchange().values[POSITION, -1] == pytest.approx(angle)


def test_stamps_follow_a_clock_that_is_set_forward_and_never_go_back(monkeypatch):
    clock, stamps = wall_clock.WallClock(), []
    monkeypatch.setattr(wall_clock.time, "monotonic_ns", lambda: 0)
    for wall_s in (100, 200, 50):
        monkeypatch.setattr(wall_clock.time, "time_ns", lambda wall_s=wall_s: wall_s * wall_clock.NS)
        stamps.append(clock.stamp(1.5))
    assert stamps == [(101, 500_000_000), (201, 500_000_000), (201, 500_000_001)]


def test_names_and_type_hash_are_those_of_ros(opened):
    profile = owner_profile()
    topic, (ours, theirs) = profile.drives.state[0].topic, (opened(Participant(profile.ros2)) for _ in range(2))
    writer = ours.writer(topic, load_type("std_msgs/msg/String"), Qos())
    (seen,) = theirs.publishers(writer.topic)
    assert (seen.topic_name, seen.type_name) == (f"rt{topic}", "std_msgs::msg::dds_::String_")
    assert seen.user_data == b"typehash=RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18;"
    assert load_type("acme_msgs/msg/CommandArray", FILES).type_hash == STORE.hash_rihs01("acme_msgs/msg/CommandArray")


def test_every_standard_type_is_laid_out_as_rosbags_does():
    for name in STORE.fielddefs:
        data = serialise(message := load_type(name, FILES), {member.name: 2 for member in message.members}, {})
        theirs = bytes(STORE.serialize_cdr(STORE.deserialize_cdr(bytes(data), name), name))
        assert data[4 : len(data) - data[3]] == theirs[4:], name
        assert locate(message, theirs) == locate(message, data)


def small_state(names):
    header = make("std_msgs/msg/Header", make("builtin_interfaces/msg/Time", 0, 0), "")
    return encode(make("sensor_msgs/msg/JointState", header, names, *np.ones((3, len(names)))))


def small_decoder():
    return Decoder(load_type("sensor_msgs/msg/JointState"), ["a", "b"], [0, 1], name="name", rows=VALUES)


@given(st.integers(4, 110), st.binary(max_size=4), st.sampled_from([0, 0, 0, 4, 9, 80]))
def test_damaged_message_is_refused_or_read_as_rosbags_reads_it(at, junk, cut):
    whole, decoder, table = small_state(["a", "b"]), small_decoder(), np.zeros((3, 2))
    decoder.new_shape(whole)
    data = (whole[:at] + junk + whole[at + len(junk) :])[: len(whole) - cut]
    with suppress(MalformedError, SerdeError):  # rosbags also minds what is in a string
        (decoder.known_shape(data) or decoder.new_shape(data)).copy_values(data, table)
        theirs = STORE.deserialize_cdr(data, decoder.message.name)
        positions = dict(zip(theirs.name, theirs.position, strict=True))
        assert np.array_equal(table[POSITION], [positions.get(name, 0.0) for name in "ab"], equal_nan=True)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (small_state(["a", "b", "a"]), 'names "a" twice'),
        (small_state(["a"] * 5000), "over the limit"),
        (small_state(["a"])[:20] + b"\xff" * 4, "more than 4000 parts"),
        (small_state(["a"]) + bytes(8), "where its definition gives"),
        (b"\0\0" + small_state(["a"])[2:], "little-endian"),
    ],
    ids=["twice", "huge", "endless", "longer", "big-endian"],
)
def test_unusable_message_is_refused_with_its_cause(data, problem):
    with pytest.raises(MalformedError, match=problem):
        small_decoder().new_shape(data)


@pytest.mark.parametrize("shuffles", [False, True])
def test_ticks_leave_no_garbage(connect, shuffles):
    profile = owner_profile([ACME_STATE], [ACME_COMMAND])
    robot, drives, exchange = connect(profile)
    command, blocks, random = random_command(profile), [], np.random.default_rng(0)
    gc.collect()
    gc.disable()
    try:
        for _ in range(3):
            for _ in range(400):
                if shuffles:
                    random.shuffle(robot.names[0])
                exchange()
                drives.write(command)
            blocks.append(sys.getallocatedblocks())
        assert gc.collect() == 0
    finally:
        gc.enable()
    assert blocks[2] - blocks[1] < 200
