"""What a draft tells its owner."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Notes:
    """Alike notes share a line: a subject, then the joints or links that it concerns."""

    subjects: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, subject: str, *names: str) -> None:
        self.subjects[subject] += [name for name in names if name not in self.subjects[subject]]

    def lines(self) -> list[str]:
        return [f"{subject}: {', '.join(names)}" if names else subject for subject, names in self.subjects.items()]
