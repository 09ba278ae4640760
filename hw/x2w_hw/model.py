"""The robot's Pinocchio model, in the base's frame, addressed in the profile's joint order."""

import numpy as np
import pinocchio as pin

from x2w_hw.profile import Profile
from x2w_hw.urdf import read_urdf
from x2w_proto.arrays import Array, Indices
from x2w_proto.errors import InputError
from x2w_proto.layout import POSE_PARTS

FLOATING_JOINT = "x2w floating base"


def _build_model(profile: Profile, *root: object) -> pin.Model:
    """Joints that the profile doesn't list are locked."""
    try:
        whole = pin.buildModelFromXML(read_urdf(profile), *root)
    except ValueError as error:
        raise InputError(f"{profile.urdf_path} is not a valid URDF: {error}") from error
    moving = {*profile.layout.joints, FLOATING_JOINT}
    locked = [index for index, name in enumerate(whole.names) if index and name not in moving]
    model = pin.buildReducedModel(whole, locked, pin.neutral(whole))
    armature = np.zeros(model.nv)
    armature[joint_slots(model, profile)] = profile.per_joint("rotor_inertia")
    model.armature = armature
    return model


def floating_model(profile: Profile) -> pin.Model:
    """With a free base as its first joint, so that inverse dynamics also gives what the floor must bear."""
    return _build_model(profile, pin.JointModelFreeFlyer(), FLOATING_JOINT)


def joint_slots(model: pin.Model, profile: Profile) -> Indices:
    """Where each of the profile's joints stands in Pinocchio's velocities, which follow the kinematic tree."""
    return np.array([model.idx_vs[model.getJointId(name)] for name in profile.layout.joints])


class RobotModel:
    """Not for sharing between threads: every call writes to `data`."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.model = _build_model(profile)
        self.slots = joint_slots(self.model, profile)
        self.data = self.model.createData()
        self.hand_frames = [self.model.getFrameId(hand.frame, pin.FrameType.BODY) for hand in profile.hands]
        self._require_ranges_within_urdf()

    def in_tree_order(self, values: Array) -> Array:
        ordered = np.empty(len(self.slots))
        ordered[self.slots] = values
        return ordered

    def hand_poses(self, positions: Array) -> Array:
        """A row of x y z qx qy qz qw for each hand. qw is never negative, so a pose has one spelling."""
        pin.forwardKinematics(self.model, self.data, self.in_tree_order(positions))
        poses = np.empty((len(self.hand_frames), len(POSE_PARTS)))
        for pose, frame in zip(poses, self.hand_frames, strict=True):
            pose[:] = pin.SE3ToXYZQUAT(pin.updateFramePlacement(self.model, self.data, frame))
            if pose[-1] < 0:
                pose[3:] *= -1
        return poses

    def state(self, measured: Array) -> Array:
        """The policy's state, from the drives' rows of position, velocity and effort."""
        layout = self.profile.layout
        return layout.state(measured, self.hand_poses(measured[0, layout.joint_columns]))

    def _require_ranges_within_urdf(self) -> None:
        stops = zip(self.model.lowerPositionLimit[self.slots], self.model.upperPositionLimit[self.slots], strict=True)
        for joint, (lower, upper) in zip(self.profile.joints, stops, strict=True):
            if joint.range[0] < lower or joint.range[1] > upper:
                raise InputError(
                    f'{self.profile.path} gives "{joint.name}" the range {joint.range[0]} to {joint.range[1]}, '
                    f"but {self.profile.urdf_path} stops it at {lower} and {upper}. Narrow the range."
                )
