"""Asks the operating system for what a 1 kHz loop needs."""

import ctypes
import gc
import os

PRIORITY = 80
MCL_CURRENT = 1


def enter_real_time() -> list[str]:
    """For the calling thread, once warm. Returns what was refused, and how to grant it."""
    gc.collect()
    gc.disable()  # the loop makes no reference cycles, and a collection takes longer than a tick
    refused = []
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(PRIORITY))
    except PermissionError:
        refused.append(
            "SCHED_FIFO was refused, so other programs can make control ticks late. "
            f'Add "USER - rtprio {PRIORITY}" to /etc/security/limits.conf, and log in again.'
        )
    if ctypes.CDLL(None).mlockall(MCL_CURRENT):
        refused.append(
            "memory could not be locked, so a page fault can make a control tick late. "
            'Add "USER - memlock unlimited" to /etc/security/limits.conf, and log in again.'
        )
    return refused
