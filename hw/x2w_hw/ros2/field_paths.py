"""Checks a profile's field mapping against a message's definition."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from x2w_hw.ros2.message_types import FORMATS, MessageType
from x2w_proto.errors import InputError

TEXT, NUMBERS, FLOATS = ("string",), tuple(FORMATS), ("float64", "float32")
INTEGERS = tuple(kind for kind in FORMATS if "int" in kind)


@dataclass(frozen=True)
class Leaf:
    path: str
    kind: str
    array: str | None
    """The path of the array in which it has one value for each joint."""
    length: int | None

    @property
    def code(self) -> str:
        return FORMATS[self.kind]


def find_leaf(message: MessageType, path: str, kinds: Collection[str], *, per_joint: bool | None) -> Leaf:
    """`per_joint` says whether it must, or must not, lie in an array."""
    kind: str | MessageType = message
    parts, arrays = path.split("."), []
    for depth, part in enumerate(parts, 1):
        members = {member.name: member for member in kind.members} if isinstance(kind, MessageType) else {}
        if part not in members:
            owner = kind.name if isinstance(kind, MessageType) else f"a {kind}"
            raise _error(message, path, f"does not exist: {owner} has {', '.join(members) or 'no fields'}")
        kind = members[part].kind
        if members[part].is_array:
            arrays.append((".".join(parts[:depth]), members[part].length))
    if isinstance(kind, MessageType) or kind not in kinds:
        found = kind.name if isinstance(kind, MessageType) else kind
        raise _error(message, path, f"is a {found}, and must be one of {', '.join(kinds)}")
    if len(arrays) > 1 or per_joint == (not arrays):
        expected = "one, with an item for each joint" if per_joint is not False else "none"
        raise _error(message, path, f"lies in {len(arrays)} arrays, and must lie in {expected}")
    return Leaf(path, kind, *(arrays[0] if arrays else (None, None)))


def find_stamp(message: MessageType, path: str) -> Leaf:
    """The seconds of a builtin_interfaces/Time. Its nanoseconds follow them."""
    find_leaf(message, f"{path}.nanosec", ("uint32",), per_joint=False)
    return find_leaf(message, f"{path}.sec", ("int32",), per_joint=False)


def require_distinct(message: MessageType, leaves: Iterable[Leaf]) -> None:
    paths = [leaf.path for leaf in leaves]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise _error(message, twice[0], "is given two meanings")


def _error(message: MessageType, path: str, problem: str) -> InputError:
    return InputError(f'the field "{path}" of {message.name} {problem}.\nCorrect its topic\'s entry under [drives].')
