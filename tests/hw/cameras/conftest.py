from contextlib import ExitStack, closing

import pytest

from hw.cameras.rig import Rig


@pytest.fixture
def rigged(tmp_path, monkeypatch):
    """Makes a rig that is not open yet, so that a test can first break it."""
    with ExitStack() as stack:

        def make(sources, **options):
            rig = stack.enter_context(closing(Rig(tmp_path, sources, **options)))
            for name, value in rig.environment.items():
                monkeypatch.setenv(name, value)
            return rig

        yield make
