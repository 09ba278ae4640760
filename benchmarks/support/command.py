"""The options and the output that every benchmark has."""

import argparse
import json
import os
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the commands


def run_benchmark(description: str | None, measure: Callable[[bool], dict[str, Any]]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures here")
    parser.add_argument("--quick", action="store_true", help="a shorter run, with noisier figures")
    options = parser.parse_args()
    if options.json:
        options.json.parent.mkdir(parents=True, exist_ok=True)
    machine = {"architecture": platform.machine(), "cores": os.cpu_count(), "python": platform.python_version()}
    figures = measure(options.quick) | {"quick": options.quick, "machine": machine}
    if options.json:
        options.json.write_text(json.dumps(figures, indent=2) + "\n")
    return figures
