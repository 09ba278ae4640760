"""Reads a URDF's names for what they say, and makes readable ones."""

import re
from collections.abc import Collection, Iterable

SIDES = {"left": "left", "l": "left", "right": "right", "r": "right"}
FILLERS = ("link", "joint")
MAX_LENGTH = 60


def words(name: str) -> list[str]:
    """`LShoulder_link2` gives left, shoulder, link, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return [SIDES.get(word, word) for word in re.findall(r"[^\W\d_]+|\d+", spaced.lower())]


def mentions(name: str, vocabulary: Collection[str]) -> bool:
    return any(word in vocabulary for word in words(name))


def shared_words(names: Iterable[str]) -> list[str]:
    first, *others = map(words, names)
    shared = [word for word in first if all(word in other for other in others)]
    return [word for word in shared if word not in FILLERS and not word.isdigit()]


def side_of(names: Iterable[str]) -> list[str]:
    return [word for word in shared_words(names) if word in SIDES][:1]


def phrase(parts: Iterable[str], separator: str, taken: Collection[str]) -> str:
    """With the side first, and a number at the end if it is taken."""
    stem = separator.join(sorted(parts, key=lambda word: word not in SIDES))[:MAX_LENGTH]
    name, count = stem, 1
    while name in taken:
        count += 1
        name = f"{stem}{separator}{count}"
    return name


def part_name(link: str, everywhere: Collection[str], taken: Collection[str]) -> str:
    """`everywhere` has the words that tell no link from another, such as the robot's name."""
    telling = [word for word in words(link) if word not in (*FILLERS, *everywhere)]
    return phrase(["link", *telling] if all(word.isdigit() for word in telling) else telling, " ", taken)
