"""The private folder in which the processes of one robot meet, and the sockets in it."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_RUN_DIR = Path("~/.cache/x2w/run")


@dataclass(frozen=True)
class Endpoint:
    name: str
    owner: str
    start_with: str

    def path(self, run_dir: Path) -> Path:
        return run_dir / f"{self.name}.sock"


CONTROLLER = Endpoint("controller", "controller", "x2w-controller")
OPERATOR = Endpoint("operator", "controller", "x2w-controller")
DRIVES = Endpoint("drives", "simulator", "x2w sim")
CAMERAS = Endpoint("cameras", "simulator", "x2w sim")
SCENE = Endpoint("scene", "simulator", "x2w sim")


def run_folder(chosen: Path | None) -> Path:
    return (chosen or DEFAULT_RUN_DIR).expanduser()
