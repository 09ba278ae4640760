"""MessagePack with NumPy arrays, in the layout that openpi uses. The server talks to its workers in it too."""

from typing import Any

import msgpack
import numpy as np


def pack(value: object) -> bytes:
    return msgpack.packb(value, default=_as_fields)


def unpack(data: bytes) -> Any:
    """Arrays come out read-only. Raises ValueError for anything malformed."""
    try:
        return msgpack.unpackb(data, object_hook=_from_fields)
    except (KeyError, TypeError, OverflowError) as error:
        raise ValueError(f"an array is malformed ({error!r})") from error


def _as_fields(value: object) -> dict[bytes, object]:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}
    raise TypeError(f"a {type(value).__name__} can't be sent")


def _from_fields(fields: dict[Any, Any]) -> object:
    if b"__ndarray__" in fields:
        return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"])
    return fields[b"data"] if b"__npgeneric__" in fields else fields
