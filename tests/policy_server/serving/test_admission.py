from collections import Counter
from contextlib import suppress

import pytest

from x2w_policy_server.serving.admission import MAX_WAIT_S, Queue, RateLimit, Refusal, Waiting


def ask(queue, robot, now, deadline=1e9):
    queue.require_place(robot, now, deadline)
    queue.waiting.append(Waiting(robot, deadline, (robot, now)))


def test_overload_starves_no_robot_and_keeps_waits_short():
    # Ten times too many robots. The first always asks just as a place comes free, and the rest in a fixed order.
    queue, served, waits_s = Queue(0.02), Counter(), []
    for step in range(1000):
        now = 0.05 * step
        for robot in ["greedy"] * 5 + [str(number) for number in range(step % 2, 40, 2)]:
            with suppress(Refusal):
                ask(queue, robot, now)
        batch, _ = queue.take(2, now)
        queue.note_batch(len(batch), 0.05)
        served.update(robot for robot, _ in batch)
        waits_s += [now - asked_at for _, asked_at in batch]
    assert len(served) == 41
    assert min(served.values()) > 0.6 * served.total() / 41
    assert served.total() == 2000
    assert max(waits_s[40:]) <= MAX_WAIT_S + 1e-6


def test_expired_requests_take_no_place_in_a_batch():
    queue = Queue(0.02)
    for robot, deadline in (("a", 1.0), ("b", 3.0), ("c", 2.0), ("d", 3.0), ("e", 3.0)):
        ask(queue, robot, 0.0, deadline)
    batch, expired = queue.take(2, 2.0)
    assert [[robot for robot, _ in jobs] for jobs in (batch, expired)] == [["b", "d"], ["a", "c"]]


def test_idle_server_admits_a_robot_whoever_was_refused_before():
    queue = Queue(0.02)
    for robot in range(100):
        with suppress(Refusal):
            ask(queue, str(robot), 0.0)
    queue.note_batch(len(queue.take(100, 0.0)[0]), 0.1)
    ask(queue, "new", 0.1)
    assert queue.take(8, 0.1) == ([("new", 0.1)], [])


def test_rate_limit_is_each_robots_own_and_recovers():
    limit = RateLimit(4)
    for _ in range(4):
        limit.charge("a", 0.0)
    with pytest.raises(Refusal, match="more than 4 requests a second"):
        limit.charge("a", 0.0)
    limit.charge("b", 0.0)
    for step in range(1, 100):
        limit.charge("a", step / 4)


@pytest.mark.parametrize("chunk_s", [0.15, 0.35, 0.6, 0.85])
def test_slow_policy_takes_turns_and_runs_nothing_that_would_be_late(chunk_s):
    queue, served, running, asks_at = Queue(chunk_s), Counter(), None, dict.fromkeys("abcdef", 0.0)
    for now in (step / 100 for step in range(6000)):
        if running and now >= running[0]:
            (_, robot, asked_at), running = running, None
            queue.note_batch(1, chunk_s)
            assert now - asked_at <= 1.02
            served[robot], asks_at[robot] = served[robot] + 1, now
        for robot in (robot for robot, at in asks_at.items() if at <= now):
            asks_at[robot] = now + 0.1
            with suppress(Refusal):
                ask(queue, robot, now, now + 1)
                asks_at[robot] = 1e9
        if not running and (batch := queue.take(1, now)[0]):
            running = (now + chunk_s, *batch[0])
    assert min(served[robot] for robot in "abcdef") > 0.8 * 60 / chunk_s / 6
