import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from cli.processes import Shell


@pytest.fixture
def shell():
    # pytest's own folders can be too long for a socket's path.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, closing(Shell(Path(folder))) as shell:
        yield shell
