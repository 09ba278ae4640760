"""Numba's compiler, with a disk cache that can't go stale."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _source_digest(folder: Path) -> str:
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]


def compiled(function: Function) -> Function:
    """It may call compiled functions, and use constants, from its own folder and from this package.

    Numba's cache notices a change only in the function's own file, so after an upgrade it could go on enforcing an
    old limit. The cache's file name comes from the function's, which therefore gets a digest of those sources.
    """
    function.__qualname__ += "_" + _source_digest(Path(inspect.getfile(function)).parent)
    return njit(cache=True, error_model="numpy")(function)
