"""The cloth's own simulation, in which a copy of the robot follows the real one.

Cloth costs ten times what the robot does and needs only a fifth of its rate. The price of stepping it apart is that
the robot doesn't feel the cloth's 40 g. This world has everything in it, so it is also the one that is drawn.
"""

import mujoco

from x2w_proto.rates import CONTROL_PERIOD_S
from x2w_sim.robot import ROBOT_CONTACT
from x2w_sim.world import World

CONTROL_TICKS_PER_STEP = 5
IMMOVABLE = 1e6  # kg m² added to each of the copy's joints, so that no force turns it within a step
SOLVER_TOLERANCE = 1e-10  # of the mean inertia, which IMMOVABLE inflates. At 1e-5 the cloth creeps over the table.


class ClothWorld:
    def __init__(self, spec: mujoco.MjSpec, world: World) -> None:
        """`spec` is that of `world`, with a flex after the robot."""
        self._robot = world.data
        spec.option.timestep = CONTROL_TICKS_PER_STEP * CONTROL_PERIOD_S
        spec.option.tolerance = SOLVER_TOLERANCE
        for joint in spec.joints[: world.model.njnt]:
            joint.armature = IMMOVABLE
        for geom in spec.geoms:
            geom.contype &= ~ROBOT_CONTACT
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self._follow()
        mujoco.mj_forward(self.model, self.data)

    def step(self) -> None:
        self._follow()
        mujoco.mj_step(self.model, self.data)

    def _follow(self) -> None:
        positions, velocities = self._robot.qpos, self._robot.qvel
        self.data.qpos[: len(positions)], self.data.qvel[: len(velocities)] = positions, velocities
