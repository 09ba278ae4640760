"""Runs episodes on several cores. Each depends on its seed alone, so the number of workers changes no result."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from typing import Any, Protocol, TypeVar

from x2w_proto.errors import X2WError

Result = TypeVar("Result", covariant=True)
SLOW_IMPORTS = ("x2w_sim.rollout", "x2w_learning.collection", "x2w_policy_server.xr2_policy")


class Job(Protocol[Result]):
    def run(self, seed: int) -> Result: ...

    def close(self) -> None: ...


_job: Job[Any]


def run_seeds(make_job: Callable[[], Job[Result]], seeds: Sequence[int], workers: int) -> Iterator[Result]:
    """Results in the order of `seeds`. `make_job` is sent to each worker, and called once there."""
    with closing(make_job()) as job:  # here first, so that bad input is one error and not one for each worker
        if min(workers, len(seeds)) <= 1:
            yield from map(job.run, seeds)
            return
    # OpenGL and torch don't survive a fork once they have run. The server has only imported them, and once for all.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([name for name in SLOW_IMPORTS if name in sys.modules])
    pool = ProcessPoolExecutor(min(workers, len(seeds)), context, _start_worker, (make_job,))
    try:
        waiting: deque[Future[Result]] = deque()
        for seed in seeds:
            waiting.append(pool.submit(_run, seed))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool as error:
        raise X2WError("a worker process died, perhaps for lack of memory. Try fewer --workers.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(make_job: Callable[[], Job[Any]]) -> None:
    global _job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends the workers
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _job = make_job()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _run(seed: int) -> Any:
    return _job.run(seed)
