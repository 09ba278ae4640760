"""What the console's server is started with. It travels by a pipe, because anyone can read a command line."""

from pathlib import Path

from pydantic import BaseModel

from x2w_runtime.console.site import Site

NAME = "console"


class Launch(BaseModel, frozen=True):
    site: Site
    run_dir: Path
    hands: tuple[str, ...]
    cameras: tuple[str, ...]
    has_base: bool
    parent_pid: int
    sockets: tuple[int, int, int]
    """Descriptors of the listener, the feed and the reports."""
