"""Holding torques, inertias and the centre of mass, from Pinocchio."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from x2w_hw.drafting.tree import Tree
from x2w_hw.sections import Mass
from x2w_hw.urdf import add_masses
from x2w_proto.arrays import Array


class Dynamics:
    """A pose has a position for each of `joints`. The other joints stand at zero."""

    def __init__(self, tree: Tree, joints: Sequence[str], masses: Iterable[Mass]) -> None:
        robot = deepcopy(tree.robot)
        for element in robot:
            element[:] = [child for child in element if child.tag not in ("visual", "collision", "mimic")]
        robot[:] = [element for element in robot if element.tag != "material"]
        add_masses(robot, masses)
        self._model = pin.buildModelFromXML(ElementTree.tostring(robot, encoding="unicode"))
        self._data = self._model.createData()
        self._slots = [self._model.idx_vs[self._model.getJointId(name)] for name in joints]

    def holding_efforts(self, pose: Array) -> Array:
        return np.abs(pin.computeGeneralizedGravity(self._model, self._data, self._configuration(pose))[self._slots])

    def inertias(self, pose: Array) -> Array:
        """What each joint must accelerate while the others stand still."""
        return np.diag(pin.crba(self._model, self._data, self._configuration(pose)))[self._slots]

    def centre_of_mass(self, pose: Array) -> Array:
        """Pinocchio's own leaves out the root link, which is the heaviest."""
        pin.forwardKinematics(self._model, self._data, self._configuration(pose))
        bodies = list(zip(self._model.inertias, self._data.oMi, strict=True))
        moment = np.sum([body.mass * placement.act(body.lever) for body, placement in bodies], axis=0)
        return moment / (sum(body.mass for body, _ in bodies) or 1.0)

    def _configuration(self, pose: Array) -> Array:
        """Pinocchio holds a continuous joint as a cosine and a sine."""
        motion = np.zeros(self._model.nv)
        motion[self._slots] = pose
        return pin.integrate(self._model, pin.neutral(self._model), motion)
