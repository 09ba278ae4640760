"""The administrator's end of a promotion or a rollback."""

import socket
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from x2w_policy_server.serving.frames import frame, read_frame
from x2w_policy_server.serving.settings import Source
from x2w_proto.address import link_address
from x2w_proto.errors import InputError, X2WError

PREFIX, SUFFIX = "policy-", ".sock"


def socket_path(run_dir: Path, address: str) -> Path:
    return run_dir / f"{PREFIX}{address}{SUFFIX}"


def promote(source: Source | None, run_dir: Path, address: str | None = None) -> str:
    """Roll back if there is no `source`. Returns the name of the checkpoint that now serves."""
    running = _running(run_dir)
    address = address and "{}:{}".format(*link_address(address, "--server", has_tls=True))
    chosen = [each for each in running if address in (None, each)]
    if len(chosen) != 1:
        raise InputError(
            f"say which policy server with --server. Those in {run_dir} are {', '.join(running)}."
            if running
            else f"no policy server of yours runs in {run_dir}. Use its machine, its user and its --run-dir."
        )
    answer = None
    with socket.socket(socket.AF_UNIX) as connection, suppress(ConnectionError):
        connection.connect(str(socket_path(run_dir, chosen[0])))
        connection.sendall(frame({"source": asdict(source) if source else None}))
        answer = read_frame(connection.makefile("rb"))
    if answer is None:
        raise X2WError(f"the policy server at {chosen[0]} exited, or does not admit this user.")
    if "error" in answer:
        kind = InputError if answer["status"] == InputError.exit_status else X2WError
        left = f"{answer['serving']} is still serving." if answer["serving"] else "The policy is down, and restarting."
        raise kind(f"{answer['error']}\n{left}")
    return answer["serving"]


def _running(run_dir: Path) -> list[str]:
    addresses = []
    for path in sorted(run_dir.glob(f"{PREFIX}*{SUFFIX}")):
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(path)) == 0:
                addresses.append(path.name.removeprefix(PREFIX).removesuffix(SUFFIX))
    return addresses
