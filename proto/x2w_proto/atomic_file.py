"""Writes a file so that a reader, or a restart after a crash, finds the old contents or the new."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from x2w_proto.errors import X2WError

PARTIAL_SUFFIX = ".partial"


@contextmanager
def replacing(path: Path, *write_errors: type[Exception]) -> Iterator[Path]:
    """Gives the file to write, which then takes the place of `path`. A library may have `write_errors` of its own."""
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    errors: tuple[type[Exception], ...] = (OSError, *write_errors)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        mode = partial.stat().st_mode  # safetensors would leave a file that only its owner can read
        yield partial
        partial.chmod(mode)
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except errors as error:
        with suppress(OSError):
            partial.unlink()
        cause = getattr(error, "strerror", error)
        raise X2WError(f"can't write {path}: {cause}. What was saved before is intact.") from error


def write_atomically(path: Path, contents: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(contents)
