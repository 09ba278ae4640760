"""Turns a failed pydantic validation into the message that a user sees."""

from pydantic import ValidationError

MAX_PROBLEMS = 5


def describe(error: ValidationError) -> str:
    """Each bad field with its cause, such as `joints.3.stiffness: Input should be greater than 0`."""
    problems = []
    for problem in error.errors()[:MAX_PROBLEMS]:
        field = ".".join(str(part) for part in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {cause}" if field else cause)
    return "; ".join(problems)
