"""Writes a file so that a reader, or a restart after a crash, finds the old contents or the new."""

import os
from pathlib import Path

from x2w_proto.errors import X2WError

PARTIAL_SUFFIX = ".partial"


def write_atomically(path: Path, contents: bytes) -> None:
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise X2WError(f"can't write {path}: {error.strerror}. What was saved before is intact.") from error
