"""Refuses a model that would not fit, before it takes memory from one that is serving."""

from pathlib import Path

import torch

from x2w_proto.errors import NoRoomError

HEADROOM = 1.1
GB = 1e9


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    fields = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return 1024 * int(fields["MemAvailable:"])


def require_room(needed_bytes: int, device: torch.device, what: str) -> None:
    needed, free = HEADROOM * needed_bytes / GB, free_bytes(device) / GB
    if needed > free:
        raise NoRoomError(f"{what} needs at least {needed:.1f} GB of {device.type} memory, and {free:.1f} GB are free.")
