"""Episodes in which the stand-in waves every joint but one, with true hand poses and a picture that drifts."""

import numpy as np

from x2w_episodes.frame import Frame
from x2w_episodes.schema import Schema
from x2w_episodes.writer import DatasetWriter
from x2w_proto.contract import CameraSpec

LENGTH = 150
STILL_JOINT = "waist_yaw"
TEXTURE = np.random.default_rng(0).integers(40, 220, (24, 32, 3), dtype=np.uint8)


def wave(robot, length=LENGTH):
    """Frames × joints, from home."""
    joints = robot.profile.joints
    sizes = [0 if joint.name == STILL_JOINT else 0.03 if joint.group == "waist" else 0.09 for joint in joints]
    rates = np.random.default_rng(1).uniform(1.5, 4.0, len(joints))
    return robot.profile.per_joint("home") + sizes * np.sin(np.arange(length)[:, None] / 30 * rates)


def states(robot, positions):
    measured = np.zeros((len(positions), 3, robot.profile.drive_count))
    measured[:, 0, : positions.shape[1]] = positions
    return np.array([robot.state(each) for each in measured])


def waving_frames(robot, positions=None):
    positions = wave(robot) if positions is None else positions
    actions = np.pad(positions, ((0, 0), (0, len(robot.profile.layout.wheels))))
    return [
        Frame(state, action, {"head": np.roll(TEXTURE, number, axis=1)}, "fold the cloth")
        for number, (state, action) in enumerate(zip(states(robot, positions), actions, strict=True))
    ]


def save(path, robot, *episodes, name=None, seed=None):
    layout, camera = robot.profile.layout, CameraSpec(name="head", width=32, height=24)
    schema = Schema(name or robot.profile.name, 30, layout.state_names, layout.action_names, (camera,))
    with DatasetWriter(path, schema) as writer:
        for frames in episodes:
            writer.save_episode(frames, seed=seed)
    return path
