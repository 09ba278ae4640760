"""Environments for peers whose dependencies clash with ours, made on demand."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

FOLDER = Path(__file__).parents[2] / ".peers"
PYTHON_VARIABLE = "X2W_PEER_PYTHON"
NEWER_MINORS = 3  # how many releases past the oldest are looked for on PATH


def peer_python(name: str, requirements: Sequence[str], oldest_python: tuple[int, int] = (3, 11)) -> Path:
    """`requirements` are arguments to `pip install`."""
    folder = FOLDER / name
    python, stamp = folder / "bin" / "python", folder / "requirements.txt"
    if not stamp.exists() or stamp.read_text().split() != list(requirements):
        interpreter = find_python(name, oldest_python)
        print(f"installing {' '.join(requirements)} into {folder}", file=sys.stderr)
        subprocess.run([interpreter, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        stamp.write_text("\n".join(requirements))
    return python


def find_python(peer: str, oldest: tuple[int, int]) -> str:
    if sys.version_info >= oldest:
        return sys.executable
    major, minor = oldest
    chosen = os.environ.get(PYTHON_VARIABLE)
    names = [chosen] if chosen else [f"python{major}.{minor + newer}" for newer in range(NEWER_MINORS + 1)]
    for path in filter(None, map(shutil.which, names)):
        # A version manager's shim is on PATH even when it can't run.
        check = [path, "-c", f"import sys; sys.exit(sys.version_info < {oldest})"]
        if subprocess.run(check, capture_output=True).returncode == 0:
            return path
    print(
        f"error: {peer} needs Python {major}.{minor} or later, and none was found (tried {', '.join(names)}).\n"
        f"Put one on PATH, or set {PYTHON_VARIABLE} to it.",
        file=sys.stderr,
    )
    sys.exit(2)
