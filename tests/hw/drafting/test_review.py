import re

import pytest

from x2w_hw.drafting.review import Review
from x2w_hw.profile import load_profile

BOX = '{ name = "post", frame = "base", centre = [0.34, 0.5, 0.5], size = [2, 0.02, 0.02], yaw = 0.785 }'


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("clearance = 0.02", "clearance = 0.2", 'at home, "left upper arm" is .* from "torso"'),
        ("home = -0.15,", "home = -0.15, park = 0.5,", 'at park, "left .*" is -.* from the zone "table"'),
        ("max_effort = 250", "max_effort = 5", '"waist_hip" needs an effort'),
        ("[base]", 'payloads = [{ link = "head_link", mass = 40, centre = [1, 0, 0] }]\n[base]', "outside the wheels"),
        ("end = [0, 0, 0.06], radius = 0.085", "end = [0, 0, 0.06], radius = 0.06", "head_link by 25 mm"),
        ("point = [0, 0, 0]", "point = [0, 0, 0.25]", '"shank" is -30 mm from the zone "floor"'),
        ('keep_out = [{ name = "floor"', f'keep_out = [{BOX}, {{ name = "floor"', 'from the zone "post"'),
        ("timeout_s = 0.1", "", "will not arm"),
    ],
)
def test_fault_is_found_only_where_it_is(edited_profile, unedited_findings, old, new, finding):
    assert re.search(finding, "\n".join(Review(load_profile(edited_profile(old, new))).findings()))
    assert not re.search(finding, unedited_findings)


@pytest.fixture(scope="module")
def unedited_findings(profile):
    return "\n".join(Review(profile).findings())


def test_mimic_finger_that_leaves_its_capsule_is_found(drafts):
    profile, _ = drafts["awkward"]
    kept = tuple(capsule for capsule in profile.collision.capsules if capsule.link != "palm" or capsule.radius < 0.035)
    without_sweep = profile.model_copy(update={"collision": profile.collision.model_copy(update={"capsules": kept})})
    assert list(Review(without_sweep).protrusions()) == ["jaw_b"]
