"""The tasks that can be simulated."""

from x2w_hw.profile import Profile
from x2w_hw.sections import Task
from x2w_proto.errors import InputError

SIMULATED = ("fold",)


def simulated_task(profile: Profile, name: str) -> Task:
    task = profile.task(name)
    if name not in SIMULATED:
        raise InputError(f'the task "{name}" has no simulated scene. The simulator has: {", ".join(SIMULATED)}.')
    return task
