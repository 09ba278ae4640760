"""The other commands, run as child processes that end with this one."""

import os
import subprocess
import sys
import tempfile

from x2w_cli.entry import PARENT_VARIABLE
from x2w_proto.errors import InputError, X2WError

EXIT_TIMEOUT_S = 5.0


class Child:
    """Each command prints one line when it is ready."""

    def __init__(self, name: str, module: str, *arguments: object) -> None:
        self._name = name
        self._was_ready = False
        self._errors = tempfile.TemporaryFile("a+")  # noqa: SIM115 (it lives until `close`)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"x2w_cli.{module}", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
            env={**os.environ, PARENT_VARIABLE: str(os.getpid())},
            process_group=0,  # Ctrl-C reaches only the parent, which ends its children in a safe order
        )

    def wait_until_ready(self) -> str:
        assert self._process.stdout is not None
        if line := self._process.stdout.readline():
            self._was_ready = True
            self._pass_on_errors()
            return line.strip()
        status = self._process.wait()
        message = self._take_errors().strip().removeprefix("error: ")
        kind = InputError if status == InputError.exit_status else X2WError
        raise kind(message or f"the {self._name} exited with status {status} before it was ready.")

    def close(self) -> None:
        with self._process, self._errors:
            self._process.terminate()
            try:
                self._process.wait(EXIT_TIMEOUT_S)
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                self._process.kill()
            if self._was_ready:
                self._pass_on_errors()

    def _take_errors(self) -> str:
        self._errors.seek(0)
        text = self._errors.read()
        self._errors.truncate(0)
        return text

    def _pass_on_errors(self) -> None:
        sys.stderr.write(self._take_errors())
