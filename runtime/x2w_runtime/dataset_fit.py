"""Whether a dataset is of a robot, and that robot's limits as the data checks take them.

Values are matched by their place, as a policy's are, since other writers name them differently or not at all.
"""

from pathlib import Path

import numpy as np

from x2w_episodes.frame import SUBTASK
from x2w_episodes.quality.limits import Limits
from x2w_episodes.quality.values import SPEED_MARGIN
from x2w_episodes.reader import Dataset, Episode
from x2w_hw.links import carriers
from x2w_hw.model import RobotModel
from x2w_hw.profile import STAND_IN_NAME, Profile, load_profile
from x2w_proto.errors import InputError
from x2w_proto.layout import POSITION, VELOCITY


def profile_for(dataset: Dataset, path: Path | None) -> Profile | None:
    """The stand-in's is not assumed for another robot's data: its limits and lengths are guesses."""
    return load_profile(path) if path or dataset.schema.robot == STAND_IN_NAME else None


def require_same_widths(dataset: Dataset, profile: Profile) -> None:
    schema, layout = dataset.schema, profile.layout
    found, expected = ((len(each.state_names), len(each.action_names)) for each in (schema, layout))
    if found != expected:
        raise InputError(
            f"{dataset.path} has {found[0]} state and {found[1]} action values, but {profile.path} has "
            f"{expected[0]} and {expected[1]}. Give the profile of the robot that recorded it."
        )


def misplaced_name(dataset: Dataset, profile: Profile) -> str:
    """Says so if the dataset has one of the profile's values in another place."""
    schema, layout = dataset.schema, profile.layout
    for what, recorded, own in (
        ("action", schema.action_names, layout.action_names),
        ("state", schema.state_names, layout.state_names),
    ):
        for place, name in enumerate(recorded):
            if name in own and own[place] != name:
                return f'{what} value {place} is "{name}" in the dataset, and "{own[place]}" in {profile.path}'
    return ""


def require_fit(dataset: Dataset, profile: Profile) -> None:
    require_same_widths(dataset, profile)
    if problem := misplaced_name(dataset, profile):
        raise InputError(f"{problem}. Correct the order of the profile's joints.")


def limits_of(robot: RobotModel) -> Limits:
    profile, layout = robot.profile, robot.profile.layout
    speeds = dict(
        zip((*layout.joints, *layout.wheels), profile.per_drive("max_velocity", "max_wheel_velocity"), strict=True)
    )
    positions = {joint.name + POSITION: joint.range for joint in profile.joints}

    def ranges(names: tuple[str, ...], margin: float) -> list[tuple[float, float]]:
        known = positions | {name + VELOCITY: (-margin * speed, margin * speed) for name, speed in speeds.items()}
        return [known.get(name, (-np.inf, np.inf)) for name in names]

    return Limits(
        state_range=np.array(ranges(layout.state_names, SPEED_MARGIN)),
        action_range=np.array(ranges(layout.action_names, 1.0)),
        joint_speeds=profile.per_joint("max_velocity"),
        grippers=np.flatnonzero(np.isin(layout.joints, profile.gripping_joints)),
        camera_joints={camera.name: np.flatnonzero(carriers(robot, camera.frame)) for camera in profile.cameras},
    )


def recorded_task(episode: Episode, profile: Profile) -> str | None:
    """The profile's task that the whole episode names, as its sub-task or by its prompt."""
    subtasks = episode.column(SUBTASK)
    named = set() if subtasks is None else set(subtasks[:, 0])
    for name, task in profile.tasks.items():
        steps = task.in_order(name)
        if (named and named <= {step.name for step in steps}) or set(episode.prompts) <= {
            step.prompt for step in steps
        }:
            return name
    return None
