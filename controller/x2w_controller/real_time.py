"""Asks the operating system for what a 1 kHz loop needs."""

import ctypes
import gc
import os

from x2w_proto.errors import InputError

PRIORITY = 80
MCL_CURRENT = 1


def choose_cpu(cpu: int | None) -> int:
    """By default the last one, since Linux gives the first most of its interrupts."""
    allowed = sorted(os.sched_getaffinity(0))
    if cpu is not None and cpu not in allowed:
        raise InputError(f"--cpu is {cpu}, but this process may use only {', '.join(map(str, allowed))}.")
    return allowed[-1] if cpu is None else cpu


def enter_real_time(cpu: int) -> list[str]:
    """For the calling thread, once warm. Returns what was refused, and how to grant it."""
    gc.disable()  # the loop makes no reference cycles, and a collection takes longer than a tick
    os.sched_setaffinity(0, {cpu})
    refused = []
    if ctypes.CDLL(None).mlockall(MCL_CURRENT):
        refused.append(
            "memory could not be locked, so a page fault can make a control tick late. "
            'Add "USER - memlock unlimited" to /etc/security/limits.conf, and log in again.'
        )
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(PRIORITY))
    except PermissionError:
        refused.append(
            "SCHED_FIFO was refused, so other programs can make control ticks late. "
            f'Add "USER - rtprio {PRIORITY}" to /etc/security/limits.conf, and log in again.'
        )
    return refused
