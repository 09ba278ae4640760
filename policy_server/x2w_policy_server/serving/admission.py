"""Who may wait for the policy, and who goes next. It is a function of the time, with no clock or task inside."""

from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

from x2w_proto.errors import X2WError

MAX_WAIT_S = 0.4
"""A robot gives up after 1 s, and needs the rest for the network and its own batch."""
MAX_WAITING, MAX_WAITING_EACH = 64, 2
REMEMBER_S = 2.0
"""How long a refused robot keeps its place without asking again."""
SHORTEST_S, SMOOTHING = 1e-6, 0.3
"""Of the time that a request takes."""

Job = TypeVar("Job")


class Refusal(X2WError):
    """A request that gets no chunk. `code` is the name of a gRPC status."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class RateLimit:
    """Allows each robot a second's worth of requests at once."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._paid_until: dict[str, float] = {}

    def charge(self, robot: str, now: float) -> None:
        self._paid_until = {name: until for name, until in self._paid_until.items() if until > now}
        until = self._paid_until.get(robot, now)
        if until - now >= 1:
            raise Refusal("RESOURCE_EXHAUSTED", f"{robot} made more than {self._rate_hz:g} requests a second.")
        self._paid_until[robot] = until + 1 / self._rate_hz


@dataclass(frozen=True)
class Waiting(Generic[Job]):
    robot: str
    deadline: float
    job: Job


class Queue(Generic[Job]):
    """First come, first served. A robot that was refused has a claim on the next free place, so none starves."""

    def __init__(self, request_s: float) -> None:
        """`request_s` is a first guess of the time that a request takes."""
        self.waiting: deque[Waiting[Job]] = deque()
        self._refused_at: dict[str, float] = {}
        self._request_s = max(request_s, SHORTEST_S)
        self._busy_until: float | None = None

    @property
    def capacity(self) -> int:
        """As many as can be served in `MAX_WAIT_S`."""
        return max(1, min(int(MAX_WAIT_S / self._request_s), MAX_WAITING))

    def require_place(self, robot: str, now: float, deadline: float) -> None:
        waiting = len(self.waiting)
        if sum(each.robot == robot for each in self.waiting) >= MAX_WAITING_EACH:
            problem = f"{robot} has {MAX_WAITING_EACH} requests waiting. Give each robot its own certificate."
            raise Refusal("RESOURCE_EXHAUSTED", problem)
        claims = self._refused_at = {name: at for name, at in self._refused_at.items() if now - at < REMEMBER_S}
        ahead = list(claims).index(robot) if robot in claims else len(claims)
        done_at = max(self._busy_until or now, now) + (waiting + 1) * self._request_s
        is_idle = not waiting and self._busy_until is None
        if not is_idle and (waiting + ahead >= self.capacity or done_at > deadline):
            claims[robot] = now
            raise Refusal("RESOURCE_EXHAUSTED", f"the server is overloaded, with {waiting} requests waiting.")
        claims.pop(robot, None)

    def take(self, most: int, now: float) -> tuple[list[Job], list[Job]]:
        """The next batch, and the jobs whose deadlines have passed. Call `note_batch` when the batch has run."""
        expired = [each.job for each in self.waiting if each.deadline <= now]
        self.waiting = deque(each for each in self.waiting if each.deadline > now)
        batch = [self.waiting.popleft().job for _ in range(min(most, len(self.waiting)))]
        self._busy_until = now + len(batch) * self._request_s if batch else None
        return batch, expired

    def note_batch(self, size: int, seconds: float) -> None:
        self._request_s += SMOOTHING * (max(seconds / size, SHORTEST_S) - self._request_s)
        self._busy_until = None
