"""Times PlaCo or Pink on one case, in the peers' environment: `solver_peer.py NAME FOLDER`.

Both get the case's capsules, pairs and clearance, and its position and velocity limits. Handing over a target is not
timed.
"""

import json
import sys
import time
from pathlib import Path

import coal
import numpy as np
import pinocchio as pin

DT = 0.001
PLACO_TRIGGER = 0.01  # m beyond the clearance, from which PlaCo adds a pair's row: two ticks at top speed
PINK_NEAREST = 12


def make_capsules(geometry, case):
    """URDF has no capsules, so the case's has a cylinder in the place of each."""
    order = {}
    for index, shape in enumerate(geometry.geometryObjects):
        shape.geometry = coal.Capsule(shape.geometry.radius, 2 * shape.geometry.halfLength)
        order[int(shape.name.split("_")[1])] = index
    return [(order[first], order[second]) for first, second in case["pairs"]]


def placo_stepper(folder, case, start):
    import placo

    robot = placo.RobotWrapper(str(folder / "case.urdf"), placo.Flags.collision_as_visual)
    (folder / "pairs.json").write_text(json.dumps(make_capsules(robot.collision_model, case)))
    robot.load_collision_pairs(str(folder / "pairs.json"))
    for name, position in zip(case["joints"], start, strict=True):
        robot.set_joint(name, position)
    solver = placo.KinematicsSolver(robot)
    solver.dt = DT
    solver.mask_fbase(True)
    solver.enable_joint_limits(True)
    solver.enable_velocity_limits(True)
    task = solver.add_joints_task()
    task.configure("targets", "soft", 1.0)
    apart = solver.add_avoid_self_collisions_constraint()
    apart.configure("apart", "hard")
    apart.self_collisions_margin, apart.self_collisions_trigger = case["clearance"], case["clearance"] + PLACO_TRIGGER

    def step(target):
        task.set_joints(dict(zip(case["joints"], target.tolist(), strict=True)))
        began = time.perf_counter()
        robot.update_kinematics()
        solver.solve(True)
        return time.perf_counter() - began, [robot.get_joint(name) for name in case["joints"]]

    return step


def pink_stepper(folder, case, start):
    import pink
    from pink.barriers import SelfCollisionBarrier

    model = pin.buildModelFromUrdf(str(folder / "case.urdf"))
    geometry = pin.buildGeomFromUrdf(model, str(folder / "case.urdf"), pin.GeometryType.COLLISION)
    for pair in make_capsules(geometry, case):
        geometry.addCollisionPair(pin.CollisionPair(*pair))
    slots = np.array([model.idx_qs[model.getJointId(name)] for name in case["joints"]])
    order = np.argsort(slots)
    pose = pink.Configuration(model, model.createData(), start[order], collision_model=geometry)
    task = pink.PostureTask(cost=1.0)
    nearest = min(PINK_NEAREST, len(case["pairs"]))
    barriers = [SelfCollisionBarrier(nearest, gain=20.0, safe_displacement_gain=0.0, d_min=case["clearance"])]

    def step(target):
        task.set_target(target[order])
        began = time.perf_counter()
        pose.integrate_inplace(pink.solve_ik(pose, [task], DT, "daqp", barriers=barriers, safety_break=False), DT)
        return time.perf_counter() - began, pose.q[slots]

    return step


def main(name, folder):
    case, targets = json.loads((folder / "case.json").read_text()), np.load(folder / "targets.npy")
    step = {"placo": placo_stepper, "pink": pink_stepper}[name](folder, case, targets[0])
    seconds, positions = zip(*map(step, targets), strict=True)
    np.savez(folder / f"{name}.npz", seconds=seconds, positions=positions)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
