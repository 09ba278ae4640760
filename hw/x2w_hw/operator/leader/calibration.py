"""What `x2w leader calibrate` measures, and its file."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from x2w_hw.operator.leader.servos import COUNTS_PER_TURN
from x2w_hw.operator.leader.settings import LeaderSettings
from x2w_hw.operator.leader.touch import Thresholds
from x2w_hw.sections import Section
from x2w_proto.atomic_file import write_atomically
from x2w_proto.errors import InputError
from x2w_proto.validation import describe

MAX_BYTES = 1 << 20


class Mounting(Section):
    """How a servo sits in its joint: angle = sign × (counts − zero)."""

    joint: str
    bus: str
    id: int
    zero: Annotated[int, Field(ge=0, lt=COUNTS_PER_TURN)]
    sign: Literal[-1, 1]


class Calibration(Section):
    format_version: Literal[1]
    touch: Thresholds | None = None
    servos: tuple[Mounting, ...] = ()


def read_calibration(path: Path) -> Calibration:
    """An empty one if there is no file."""
    try:
        with path.open("rb") as file:
            return Calibration.model_validate_json(file.read(MAX_BYTES))
    except FileNotFoundError:
        return Calibration(format_version=1)
    except OSError as error:
        raise InputError(f"cannot read the leader's calibration {path}: {error.strerror}.") from error
    except ValidationError as error:
        raise InputError(
            f"the leader's calibration {path} is damaged, or from a later release: {describe(error)}.\n"
            "Make it anew with `x2w leader calibrate`."
        ) from error


def require_calibration(settings: LeaderSettings, profile: Path) -> tuple[Thresholds, list[Mounting]]:
    """The mountings are in the order of `settings.servos`."""
    path = profile.parent / settings.calibration
    calibration = read_calibration(path)
    known = {(each.joint, each.bus, each.id): each for each in calibration.servos}
    wanted = [(joint.name, joint.bus, servo) for joint, servo in settings.servos]
    lacking = [f'servo {servo} of "{joint}"' for joint, bus, servo in wanted if (joint, bus, servo) not in known]
    if calibration.touch is None or lacking:
        found = f"has nothing for {lacking[0] if lacking else 'the touch board'}" if path.exists() else "is not there"
        raise InputError(f"the leader is not calibrated: {path} {found}.\nRun: x2w leader calibrate --robot {profile}")
    return calibration.touch, [known[each] for each in wanted]


def write_calibration(calibration: Calibration, path: Path) -> None:
    write_atomically(path, calibration.model_dump_json(indent=2).encode() + b"\n")
