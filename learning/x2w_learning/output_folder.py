"""A long run's folder, which one process works in at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from x2w_episodes.staging import FolderLock
from x2w_proto.errors import InputError


@contextmanager
def locked(path: Path) -> Iterator[None]:
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = FolderLock(path)
    except OSError as error:
        raise InputError(f"can't use {path} as the output folder: {error.strerror}. Choose another.") from error
    try:
        yield
    finally:
        lock.release()
