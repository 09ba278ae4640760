"""Expected failures. The commands print these as one message, with no traceback."""


class X2WError(Exception):
    """Something failed while running."""

    exit_status = 1


class NoRoomError(X2WError):
    """Memory would run out, or has."""


class InputError(X2WError):
    """Bad usage or input. The message names the file, field or device, and says what to do."""

    exit_status = 2


class ContractError(InputError):
    """A policy and a robot, or a policy and a request, don't fit each other."""
