"""An episode in the making: a file that only grows, so that whatever reached the disk can be read after a crash.

A record is its length, its CRC-32, and its parts, each after its own length. The first part is JSON.
"""

import json
import mmap
import os
import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from x2w_episodes.encoding import Encoder
from x2w_episodes.frame import GAP, Frame, checked_images, checked_row
from x2w_episodes.schema import Schema
from x2w_episodes.staging import flush
from x2w_episodes.statistics import SAMPLED_EVERY_FRAMES, count_colours

PREFIX = ".x2w-"
KEPT, SCRATCH, DAMAGED = ".journal", ".scratch", ".damaged"
"""Only the first kind is recovered. The last is kept for its owner."""
ROW_START = b'{"row": '
HEADER, LENGTH = struct.Struct("<II"), struct.Struct("<I")


class Scene(NamedTuple):
    """Where a simulator recorded an episode. One seed gives another scene in each scenario."""

    seed: int | None = None
    scenario: str | None = None


class Journal:
    """A first record about the episode, one for each row with each camera's packet, and a last with the outcome."""

    def __init__(self, root: Path, schema: Schema, scene: Scene, suffix: str, pool: Executor | None = None) -> None:
        self._schema, self._map, self.rows = schema, pool.map if pool else map, 0
        self._encoders = [Encoder(camera, schema.fps) for camera in schema.cameras]
        began = datetime.now(UTC)
        self.path = root / f"{PREFIX}{began:%Y%m%dT%H%M%S.%f}-{uuid4().hex[:8]}{suffix}"
        self._file = self.path.open("xb", buffering=0)
        self._append(scene._asdict() | {"recorded_at": began.isoformat(timespec="milliseconds")})
        self._is_listed = False

    def add(self, frame: Frame, *, repeat_images: bool = False) -> None:
        row = checked_row(frame, self._schema, self.rows)
        images: Sequence[Any] = [None] * len(self._encoders)
        counts = []
        if repeat_images:
            row[GAP] = True
        else:
            images = checked_images(frame, self._schema, self.rows)
            counts = [count_colours(image) for image in images if self.rows % SAMPLED_EVERY_FRAMES == 0]
        self._append({"row": row}, *self._map(Encoder.encode, self._encoders, images), *counts)
        self.rows += 1

    def end(self, success: bool | None, *, interrupted: bool = False) -> None:
        self._append({"success": success, "interrupted": interrupted})

    def sync(self) -> None:
        """A kill loses nothing that was added. After this, neither does a power cut."""
        os.fdatasync(self._file.fileno())
        if not self._is_listed:
            flush(self.path.parent)
            self._is_listed = True

    def close(self) -> None:
        self._file.close()

    def _append(self, fields: dict[str, Any], *parts: bytes) -> None:
        body = b"".join(
            piece for part in (json.dumps(fields).encode(), *parts) for piece in (LENGTH.pack(len(part)), part)
        )
        record = memoryview(HEADER.pack(len(body), zlib.crc32(body)) + body)
        while record:  # a disk that is filling takes a part, and refuses the rest
            record = record[self._file.write(record) :]


def unsaved_journals(root: Path) -> list[Path]:
    """Oldest first."""
    return sorted(root.glob(f"{PREFIX}*{KEPT}"))


def read_journal(path: Path) -> Iterator[tuple[dict[str, Any], list[bytes]]]:
    """Each whole record, up to the first that is cut short or damaged."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        while len(header := file.read(HEADER.size)) == HEADER.size:
            length, checksum = HEADER.unpack(header)
            if not 0 < length <= size - file.tell() or zlib.crc32(body := file.read(length)) != checksum:
                return
            parts, at = [], 0
            while at < length:
                start = at + LENGTH.size
                at = start + LENGTH.unpack_from(body, at)[0]
                parts.append(body[start:at])
            yield json.loads(parts[0]), parts[1:]


def has_rows_beyond(path: Path, whole_rows: int) -> bool:
    """Whether more was lost than the one row that a crash can tear."""
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return sum(1 for _ in re.finditer(re.escape(ROW_START), data)) > whole_rows + 1
