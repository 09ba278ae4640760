"""Reads a TOML file that a user wrote."""

import tomllib
from pathlib import Path
from typing import Any

from x2w_proto.errors import InputError

MAX_BYTES = 1 << 20


def read_toml(path: Path, kind: str) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"the {kind} {path} is larger than the limit of {MAX_BYTES} bytes.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the {kind} {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"the {kind} {path} is not UTF-8 TOML: {error}.") from error
