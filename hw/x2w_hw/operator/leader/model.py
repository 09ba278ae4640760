"""The leader's own URDF. Its joints have the robot's names, zeros and directions, and its z axis points up."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from x2w_hw.operator.leader.settings import LeaderSettings
from x2w_hw.urdf_file import parse_urdf
from x2w_hw.urdf_repairs import drop_unreadable_looks
from x2w_proto.arrays import Array
from x2w_proto.errors import InputError


class LeaderModel:
    """A joint without a servo stays at zero."""

    def __init__(self, settings: LeaderSettings, folder: Path) -> None:
        path = folder / settings.urdf
        robot = parse_urdf(path)
        kinds = {joint.get("name"): joint.get("type") for joint in robot.findall("joint")}
        for joint in settings.joints:
            if kinds.get(joint.name) not in ("revolute", "continuous"):
                raise InputError(
                    f"the leader's URDF {path} has no revolute joint \"{joint.name}\". Use the robot's names."
                )
        drop_unreadable_looks(robot)
        try:
            self._model = pin.buildModelFromXML(ElementTree.tostring(robot, encoding="unicode"))
        except ValueError as error:
            raise InputError(f"{path} is not a valid URDF: {error}") from error
        self._data, self._zero = self._model.createData(), pin.neutral(self._model)
        self._slots = [self._model.idx_vs[self._model.getJointId(joint.name)] for joint in settings.joints]

    def gravity(self, angles: Array) -> Array:
        """The torques that bear its weight, in N m."""
        turned = np.zeros(self._model.nv)
        turned[self._slots] = angles
        pose = pin.integrate(self._model, self._zero, turned)  # a continuous joint's position is a cosine and a sine
        return pin.computeGeneralizedGravity(self._model, self._data, pose)[self._slots]

    def axes(self) -> Array:
        """A row for each joint: its axis in the zero pose, in the root's frame."""
        return pin.computeJointJacobians(self._model, self._data, self._zero).reshape(6, -1)[3:, self._slots].T
