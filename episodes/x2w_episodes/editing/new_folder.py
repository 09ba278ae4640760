"""A folder that appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from x2w_episodes.staging import FolderLock, flush


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Gives a hidden folder beside `path`. If a kill leaves that behind, the next attempt clears it."""
    hidden = path.with_name(f".{path.name}.partial")
    hidden.mkdir(parents=True, exist_ok=True)
    lock = FolderLock(hidden)
    try:
        draft = hidden / path.name
        if draft.exists():
            shutil.rmtree(draft)
        draft.mkdir()
        yield draft
        for folder, _, files in os.walk(draft):
            for name in (*files, "."):
                flush(Path(folder, name))
        draft.rename(path)
        flush(path.parent)
    finally:
        shutil.rmtree(hidden)
        lock.release()
