"""What every frame of a dataset holds."""

from dataclasses import dataclass

from x2w_proto.contract import CameraSpec


@dataclass(frozen=True)
class Schema:
    robot: str
    fps: int
    state_names: tuple[str, ...]
    action_names: tuple[str, ...]
    cameras: tuple[CameraSpec, ...]


def differences(stored: Schema, wanted: Schema) -> list[str]:
    """Each way in which a dataset's schema departs from the wanted one, with both values."""
    ours, theirs = _summary(stored), _summary(wanted)
    found = [f"its {field} is {ours[field]}, not {theirs[field]}" for field in ours if ours[field] != theirs[field]]
    for vector, have, want in (
        ("state", stored.state_names, wanted.state_names),
        ("action", stored.action_names, wanted.action_names),
    ):
        for position, (name, wanted_name) in enumerate(zip(have, want, strict=False)):
            if name != wanted_name:
                found.append(f'its {vector} value {position} is "{name}", not "{wanted_name}"')
                break
    return found


def _summary(schema: Schema) -> dict[str, object]:
    cameras = ", ".join(f"{camera.name} {camera.width}×{camera.height}" for camera in schema.cameras)
    return {
        "robot": f'"{schema.robot}"',
        "fps": schema.fps,
        "state width": len(schema.state_names),
        "action width": len(schema.action_names),
        "camera list": f"[{cameras}]",
    }
