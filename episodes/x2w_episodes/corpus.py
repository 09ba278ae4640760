"""How the released X2W corpus departs from a plain LeRobot dataset."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from x2w_proto.layout import Layout
from x2w_proto.validation import describe

CAMERAS = {
    "x2w_camera_head_realsense_compressed": "head",
    "x2w_camera_left_wrist_zedxonegs_rgb_raw_image_compressed": "left_wrist",
    "x2w_camera_right_wrist_zedxonegs_rgb_raw_image_compressed": "right_wrist",
}
LAYOUT = Layout(
    joints=tuple(f"joint_{number}" for number in range(22)),
    hands=("left_hand", "right_hand"),
    wheels=("front_left_wheel", "front_right_wheel", "rear_wheel"),
)
"""The order of its values is published and their names are not, so these stand in until a profile gives them."""
ACTION_COLUMNS = [LAYOUT.state_names.index(name) for name in LAYOUT.action_names]
"""Its `action` is laid out like a state."""
MARKERS = {"start remote operation", "end remote operation", "invalid"}


@with_config(ConfigDict(extra="allow"))
class Segment(TypedDict):
    """A sub-task, from its start up to but not including its end."""

    start_frame_index: Annotated[int, Field(ge=0)]
    end_frame_index: Annotated[int, Field(ge=0)]
    instruction: str


_SEGMENTS = TypeAdapter(list[Segment])


def parse_segments(stored: object) -> list[Segment]:
    try:
        return _SEGMENTS.validate_python(stored)
    except ValidationError as error:
        raise ValueError(f"in its instruction_segments, {describe(error)}") from error


def is_marker(instruction: str) -> bool:
    """Whether it is a note on the recording, and not something that the robot was told to do."""
    return instruction.strip().rstrip(".").lower() in MARKERS


def instructions(tasks: Sequence[str], segments: Sequence[Segment]) -> list[str]:
    """Each frame's sub-task or marker, or its coarse task where it has neither."""
    found = list(tasks)
    for segment in segments:
        if segment["instruction"].strip():
            for frame in range(segment["start_frame_index"], min(segment["end_frame_index"], len(found))):
                if not is_marker(found[frame]):  # where segments overlap, a marker stands
                    found[frame] = segment["instruction"]
    return found
