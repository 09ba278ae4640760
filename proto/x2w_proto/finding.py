"""One line of `x2w doctor`."""

from typing import NamedTuple


class Finding(NamedTuple):
    subject: str
    passed: bool
    detail: str
    """What was measured or, for a failure, its cause and its remedy."""
