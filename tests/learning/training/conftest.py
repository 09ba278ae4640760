import pytest

from learning.training.squares import write_squares


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    return write_squares(tmp_path_factory.mktemp("squares"), episodes=3, frames=4, prompts=("a", "bb", "ccc"))
