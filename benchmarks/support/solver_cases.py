"""The robots and motions on which whole-body solvers are compared, and the files that give them to a peer."""

import json
from dataclasses import dataclass
from itertools import combinations, pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from x2w_controller.motion.kinematics import build_skeleton
from x2w_controller.motion.self_collision import capsule_pairs
from x2w_hw.inverse_kinematics import solve_arms
from x2w_hw.model import RobotModel
from x2w_hw.profile import Profile, parse_profile
from x2w_hw.urdf import read_urdf
from x2w_proto.arrays import Array

PERIOD_S = 2.0
LINK_M = 0.12


@dataclass(frozen=True)
class Case:
    """Every joint swings from home to `far_end` and back, every two seconds."""

    name: str
    profile: Profile
    far_end: Array

    def targets(self, times_s: Array) -> Array:
        home = self.profile.per_joint("home")
        return home + np.outer((1 - np.cos(2 * np.pi * np.maximum(times_s, 0) / PERIOD_S)) / 2, self.far_end - home)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        skeleton = build_skeleton(RobotModel(self.profile))
        return [(first, second) for first, second, _ in capsule_pairs(self.profile.collision, skeleton)]


def hands_to(profile: Profile, left: tuple[float, ...], right: tuple[float, ...]) -> Array:
    robot, home = RobotModel(profile), profile.per_joint("home")
    poses = robot.hand_poses(home)
    poses[:, :3] = left, right
    return solve_arms(robot, poses, home) - 0.05


def with_ten_times_the_pairs(profile: Profile) -> Profile:
    """Each capsule is cut into three or four."""
    pieces = []
    for number, capsule in enumerate(profile.collision.capsules):
        points = np.linspace(capsule.start, capsule.end, 5 if number % 5 == 0 else 4).tolist()
        pieces += [capsule.model_copy(update={"start": tuple(a), "end": tuple(b)}) for a, b in pairwise(points)]
    return profile.model_copy(update={"collision": profile.collision.model_copy(update={"capsules": tuple(pieces)})})


def tentacles(joints: int, folder: Path) -> Case:
    """Arms of up to seven joints that stand in a ring, with a capsule on every second link, and lean together."""
    urdf, rows, capsules = ['<robot name="tentacles"><link name="root"/>'], [], []
    arms = -(-joints // 7)
    for number in range(joints):
        arm, depth = divmod(number, 7)
        angle = 2 * np.pi * arm / arms
        place = f"0 0 {LINK_M}" if depth else f"{0.4 * np.cos(angle)} {0.4 * np.sin(angle)} 0"
        urdf.append(
            f'<link name="link{number}"><inertial><mass value="0.5"/>'
            '<inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial></link>'
            f'<joint name="joint{number}" type="revolute"><parent link="{f"link{number - 1}" if depth else "root"}"/>'
            f'<child link="link{number}"/><origin xyz="{place}" rpy="0 0 {0 if depth else angle}"/>'
            f'<axis xyz="0 {depth % 2} {1 - depth % 2}"/><limit lower="-2" upper="2" velocity="3" effort="60"/></joint>'
        )
        limits = {"max_velocity": 3, "max_acceleration": 15, "max_jerk": 750, "max_effort": 60}
        gains = {"max_tracking_error": 0.2, "stiffness": 100, "damping": 5}
        rows.append({"name": f"joint{number}", "group": "arms", "home": 0, "range": (-2, 2)} | limits | gains)
        if depth % 2 == 0:
            link = f"link{number}"
            capsules.append({"part": link, "link": link, "start": (0, 0, 0), "end": (0, 0, LINK_M), "radius": 0.03})
    (folder / f"{joints}.urdf").write_text("".join(urdf) + "</robot>")
    pairs: dict[str, list[str]] = {}
    for first, second in combinations(capsules, 2):
        pairs.setdefault(str(first["part"]), []).append(str(second["part"]))
    fields = {"format_version": 1, "name": "tentacles", "urdf": f"{joints}.urdf", "joints": rows}
    fields |= {
        "collision": {"capsules": capsules, "pairs": pairs},
        "drives": {"kind": "simulator", "on_timeout": "hold"},
    }
    lean = np.array([-0.3 if number % 7 % 2 else 0.05 for number in range(joints)])
    return Case(f"{joints} joints", parse_profile(fields, folder / "robot.toml"), lean)


def write_for_peers(case: Case, targets: Array, folder: Path) -> None:
    profile = case.profile
    robot = ElementTree.fromstring(read_urdf(profile))
    for link in robot.findall("link"):
        for shape in link.findall("visual") + link.findall("collision"):
            link.remove(shape)
    for joint in robot.findall("joint"):
        if joint.get("name") not in profile.layout.joints:
            joint.set("type", "fixed")
    for number, capsule in enumerate(profile.collision.capsules):
        span = np.subtract(capsule.end, capsule.start) + np.array([0, 0, 1e-9])
        turn = pin.rpy.matrixToRpy(pin.Quaternion.FromTwoVectors(np.array([0.0, 0.0, 1.0]), span).matrix())
        xyz, rpy = (" ".join(map(str, values)) for values in (capsule.start + span / 2, turn))
        robot.extend(
            ElementTree.fromstring(
                f'<r><link name="capsule_{number}"><collision><origin xyz="{xyz}" rpy="{rpy}"/><geometry>'
                f'<cylinder radius="{capsule.radius}" length="{np.linalg.norm(span)}"/></geometry></collision></link>'
                f'<joint name="mount_{number}" type="fixed"><parent link="{capsule.link}"/>'
                f'<child link="capsule_{number}"/></joint></r>'
            )
        )
    (folder / "case.urdf").write_bytes(ElementTree.tostring(robot))
    about = {"joints": profile.layout.joints, "pairs": case.pairs, "clearance": profile.collision.clearance}
    (folder / "case.json").write_text(json.dumps(about))
    np.save(folder / "targets.npy", targets)
