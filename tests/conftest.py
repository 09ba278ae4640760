import pytest
from hypothesis import settings

from x2w_hw.model import RobotModel
from x2w_hw.profile import STAND_IN, load_profile

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def profile():
    return load_profile()


@pytest.fixture(scope="session")
def robot(profile):
    return RobotModel(profile)


@pytest.fixture
def edited_profile(tmp_path):
    """Writes a copy of the stand-in's profile with some text replaced, and returns its path."""

    def write(old="", new=""):
        text = STAND_IN.read_text()
        assert old in text
        urdf = STAND_IN.with_suffix(".urdf")
        (tmp_path / urdf.name).write_text(urdf.read_text())
        path = tmp_path / "robot.toml"
        path.write_text(text.replace(old, new))
        return path

    return write
