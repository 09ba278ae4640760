"""What the four commands share on the way in and out."""

import os
import signal
import sys

import typer

from x2w_cli.plain_text import plain
from x2w_proto.errors import InputError, X2WError
from x2w_proto.lifetime import end_with_parent, exit_signals

PARENT_VARIABLE = "X2W_PARENT_PID"
INTERRUPTED = 130
DEFAULT_CONSOLE = "127.0.0.1:0"
EXTRAS = {
    "accelerate": "train",
    "cyclonedds": "ros2",
    "dynamixel_sdk": "leader",
    "evdev": "leader",
    "grpc_health": "server",
    "huggingface_hub": "server",
    "msgpack": "server",
    "mujoco": "sim",
    "pyrealsense2": "realsense",
    "rerun": "view",
    "rosbags": "ros2",
    "safetensors": "server",
    "serial": "leader",
    "tensorboard": "train",
    "tokenizers": "server",
    "torch": "server",
    "uvloop": "server",
    "websockets": "server",
}


def new_app(help: str | None = None) -> typer.Typer:
    return typer.Typer(help=help, add_completion=False, pretty_exceptions_enable=False, no_args_is_help=bool(help))


def run(app: typer.Typer) -> None:
    if parent := os.environ.pop(PARENT_VARIABLE, None):
        end_with_parent(int(parent))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # The matrices here are too small to gain from threads, which would only compete with the loops for cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its failures are reported in our own words
    for number in exit_signals():
        signal.signal(number, signal.default_int_handler)
    _give_console_its_default(sys.argv)
    try:
        app()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        extra = EXTRAS[error.name]
        _fail(
            InputError(f'this needs {error.name}, from the extra "{extra}". In a clone, run: pip install ".[{extra}]"')
        )
    except X2WError as error:
        _fail(error)


def _give_console_its_default(arguments: list[str]) -> None:
    """Typer has no option whose value may be left out."""
    for place, (argument, following) in enumerate(zip(arguments, [*arguments[1:], "--"], strict=True)):
        if argument == "--console" and following.startswith("--"):
            arguments[place] = f"--console={DEFAULT_CONSOLE}"


def _fail(error: X2WError) -> None:
    print(*map(plain, f"error: {error}".split("\n")), sep="\n", file=sys.stderr)
    sys.exit(error.exit_status)
