"""The peers' environments, made on demand. Run from the repository's root, this prints LeRobot's interpreter."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]
LEROBOT = "lerobot[dataset,accelerate-dep]==0.7.1"
peer_python = runpy.run_path(str(ROOT / "benchmarks" / "support" / "peers.py"))["peer_python"]


def openpi_python():
    return peer_python("openpi", ("openpi-client==0.1.2", "typing-extensions"))


def lerobot_python():
    """With our server beside LeRobot, as `docs/other-policies.md` installs them."""
    requirements = (LEROBOT, "torch==2.14.1", "torchvision==0.29.1", "pytest", "hypothesis")
    return peer_python("lerobot-server", (*requirements, "--editable", ".[server]"), oldest_python=(3, 12))


def old_lerobot_python():
    """The last release that reads v2.1. It decodes with a part of torchvision that later releases have dropped."""
    return peer_python("lerobot-v2.1", ("lerobot==0.3.3", "av==15.1.0", "huggingface-hub==0.35.3", "pandas==2.3.3"))


if __name__ == "__main__":
    print(lerobot_python())
