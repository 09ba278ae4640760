"""Pinocchio's own reading of the geometry, and coal's distances, are the reference."""

from collections import defaultdict
from itertools import combinations, product

import coal
import numpy as np
import pinocchio as pin
import pytest

from x2w_hw.drafting.fitting import candidate_fits, enclosing
from x2w_hw.drafting.segments import segment_distance
from x2w_hw.drafting.surfaces import joined, rod
from x2w_hw.model import RobotModel

REAL = ["panda", "tiago", "stand-in"]
random = np.random.default_rng


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def surface_points(shape):
    directions = random(0).normal(size=(300, 3))
    if isinstance(shape, coal.Sphere):
        return shape.radius * unit(directions)
    if isinstance(shape, coal.Box):
        return shape.halfSide * np.array([*(3 * directions).clip(-1, 1), *product((-1, 1), repeat=3)])
    if isinstance(shape, coal.Cylinder):
        return np.c_[shape.radius * unit(directions[:, :2]), shape.halfLength * directions[:, 2].clip(-1, 1)]
    faces = [shape.tri_indices(int(index)) for index in random(0).integers(shape.num_tris, size=500)]
    corners = shape.vertices()[[[face[0], face[1], face[2]] for face in faces]]
    return np.concatenate([shape.vertices(), np.einsum("nc,ncx->nx", random(0).dirichlet([1] * 3, 500), corners)])


def outside(points, start, end, radius):
    along = np.clip((points - start) @ (end - start) / max(np.sum((end - start) ** 2), 1e-20), 0, 1)
    return np.linalg.norm(points - start - np.outer(along, end - start), axis=1) - radius


def placed_capsules(robot, pose):
    pin.framesForwardKinematics(robot.model, robot.data, robot.in_tree_order(pose))
    for capsule in robot.profile.collision.capsules:
        frame = robot.data.oMf[robot.model.getFrameId(capsule.link, pin.FrameType.BODY)]
        yield capsule.part, frame.act(np.array(capsule.start)), frame.act(np.array(capsule.end)), capsule.radius


def coal_gap(one, other):
    placed = []
    for start, end, radius in (one, other):
        turn = pin.Quaternion.FromTwoVectors(np.array([0, 0, 1.0]), end - start + 1e-12).matrix()
        placed += [coal.Capsule(radius, np.linalg.norm(end - start)), coal.Transform3s(turn, (start + end) / 2)]
    return coal.distance(*placed, coal.DistanceRequest(), coal.DistanceResult())


def poses_of(profile, count):
    lower, upper = profile.per_joint("range").T
    return [lower, upper, *random(7).uniform(lower, upper, (count, len(lower)))]


class TrueRobot:
    def __init__(self, profile, share):
        self.joints, path = profile.layout.joints, str(profile.urdf_path)
        self.model = pin.buildModelFromUrdf(path, mimic=True)
        self.geometry = pin.buildGeomFromUrdf(self.model, path, pin.COLLISION, package_dirs=[str(share)])
        self.geometry.addAllCollisionPairs()
        self.data, self.placed = self.model.createData(), pin.GeometryData(self.geometry)

    def move(self, pose):
        configuration = pin.neutral(self.model)
        configuration[[self.model.idx_qs[self.model.getJointId(name)] for name in self.joints]] = pose
        pin.updateGeometryPlacements(self.model, self.data, self.geometry, self.placed, configuration)


@pytest.mark.parametrize("name", REAL)
def test_capsules_enclose_the_collision_geometry_in_every_pose(drafts, share, name):
    profile, _ = drafts[name]
    robot, true = RobotModel(profile), TrueRobot(profile, share)
    points = [surface_points(each.geometry) for each in true.geometry.geometryObjects]
    for pose in poses_of(profile, 6):
        true.move(pose)
        left = np.concatenate(
            [own @ at.rotation.T + at.translation for own, at in zip(points, true.placed.oMg, strict=True)]
        )
        for _, *capsule in placed_capsules(robot, pose):
            left = left[outside(left, *capsule) > 0]
        assert len(left) == 0


def test_capsules_cover_the_arc_of_a_mimic_finger(drafts):
    capsules = [capsule for capsule in drafts["awkward"][0].collision.capsules if capsule.link == "palm"]
    angles = -np.linspace(0, 1.2, 200) - 0.2
    tips = np.stack([0.03 + 0.1 * np.cos(angles), -0.01 + 0.1 * np.sin(angles), np.full(200, 0.01)], axis=1)
    assert np.min([outside(tips, np.array(c.start), np.array(c.end), c.radius) for c in capsules], axis=0).max() < 0


@pytest.mark.parametrize("name", REAL)
def test_links_that_collide_are_a_listed_pair_or_reported(drafts, share, name):
    profile, _ = drafts[name]
    true = TrueRobot(profile, share)
    model, part_at = true.model, {0: "base"}
    for capsule in profile.collision.capsules:
        part_at[model.frames[model.getFrameId(capsule.link, pin.FrameType.BODY)].parentJoint] = capsule.part
    accounted = set()
    for joint in range(1, model.njoints):
        above = part_at[model.parents[joint]]
        accounted |= {frozenset((part_at.setdefault(joint, above), above)), frozenset((above,))}
    accounted |= {frozenset((part, other)) for part, others in profile.collision.pairs.items() for other in others}
    for guess in profile.guessed:
        if guess.startswith("left unchecked"):
            accounted |= {frozenset(pair.split(" with ")) for pair in guess.split(": ")[1].split(", ")}
    parts = [part_at[each.parentJoint] for each in true.geometry.geometryObjects]
    pairs = [frozenset((parts[pair.first], parts[pair.second])) for pair in true.geometry.collisionPairs]
    others = [index for index, pair in enumerate(pairs) if pair not in accounted]
    assert others
    hits, poses = defaultdict(int), poses_of(profile, 200)
    for pose in poses:
        true.move(pose)
        for index in others:
            hits[index] += pin.computeCollision(true.geometry, true.placed, index)
    assert [pairs[index] for index in others if 0 < hits[index] < len(poses)] == []


@pytest.mark.parametrize("name", [*REAL, "awkward"])
def test_listed_pairs_are_few_and_clear_at_home(drafts, name):
    profile, _ = drafts[name]
    pairs = {frozenset((part, other)) for part, others in profile.collision.pairs.items() for other in others}
    capsules = combinations(placed_capsules(RobotModel(profile), profile.per_joint("home")), 2)
    gaps = [coal_gap(one[1:], other[1:]) for one, other in capsules if {one[0], other[0]} in pairs]
    assert 0 < len(gaps) <= 500
    assert min(gaps) > profile.collision.clearance


def test_rod_gets_its_own_capsule_and_a_bent_one_gets_two():
    corner, radius = np.array([0.1, 0.2, 0.3]), 0.02
    arms = [rod(corner, corner + reach, radius) for reach in ([0.2, 0.2, 0.1], [0.2, -0.2, 0])]
    for surface, count in ((arms[0], 1), (joined(arms), 2)):
        fit = enclosing(candidate_fits(surface)[count - 1][1], surface)
        assert len(fit) == count
        assert radius <= fit.radii.min() <= fit.radii.max() < 1.35 * radius


def test_pandas_arm_capsules_are_about_as_thick_as_its_arm(drafts):
    radii = [capsule.radius for capsule in drafts["panda"][0].collision.capsules if capsule.part != "base"]
    assert max(radii) < 0.085


def test_segment_distance_matches_coal_also_for_points_and_parallels():
    for index, (a, b, c, d) in enumerate(random(0).normal(size=(200, 4, 3))):
        b, d = [(b, d), (a, d), (b, c), (a, c), (b, c + 0.5 * (b - a))][index % 5]
        assert segment_distance(a, b, c, d) == pytest.approx(coal_gap((a, b, 0.01), (c, d, 0.01)) + 0.02, abs=1e-6)
