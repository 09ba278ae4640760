"""How files enter a dataset: written aside, flushed, then renamed into place, with `meta/info.json` last."""

import fcntl
import os
import shutil
from pathlib import Path
from typing import Self

from x2w_episodes.layout import INFO_PATH, inside
from x2w_proto.errors import InputError

STAGING_FOLDER = ".x2w-staging"


class FolderLock:
    """Held on the folder itself, so that it leaves no file behind and ends with its process."""

    def __init__(self, root: Path) -> None:
        self._descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            os.close(self._descriptor)
            raise InputError(f"Another writer has {root} open. Wait for it to end, or use another folder.") from error

    def release(self) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)  # closing isn't enough while a forked child has a copy
        os.close(self._descriptor)


class Staging:
    """The files of one commit. Every byte is written before the first rename, so a full disk changes nothing."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / STAGING_FOLDER
        self._staged: dict[str, Path] = {}

    def __enter__(self) -> Self:
        if self._folder.exists():  # left by a writer that was killed
            shutil.rmtree(self._folder)
        self._folder.mkdir()
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._folder)

    def reserve(self, relative: str) -> Path:
        """Where to write the file that will become `relative`. Files are published in the order of reserving."""
        self._staged[relative] = self._folder / str(len(self._staged))
        return self._staged[relative]

    def write(self, relative: str, content: bytes) -> None:
        self.reserve(relative).write_bytes(content)

    def create(self, info: bytes) -> None:
        """Makes an empty folder a dataset. `meta` arrives whole, so that no kill leaves a folder that is neither."""
        path = self._folder / INFO_PATH
        path.parent.mkdir()
        path.write_bytes(info)
        flush(path)
        flush(path.parent)
        path.parent.rename(self._root / path.parent.name)
        flush(self._root)
        flush(self._root.parent)

    def commit(self, info: bytes) -> None:
        self.write(INFO_PATH, info)
        moves = [(source, inside(self._root, relative)) for relative, source in self._staged.items()]
        for source, target in moves:
            flush(source)
            _make_folder(target.parent)
        # Two rounds, so that after a power cut too, the totals never count files that aren't there.
        for batch in (moves[:-1], moves[-1:]):
            for source, target in batch:
                source.replace(target)
            for folder in {target.parent for _, target in batch}:
                flush(folder)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir()
        flush(folder.parent)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
