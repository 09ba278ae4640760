"""What a page is told once: the robot's parts, and the keys."""

from x2w_hw.operator.jogging import HANDS_OF
from x2w_hw.operator.keys import BUTTON_KEYS, CONFIRMED_WITHIN_S, JOG_KEYS, PART_AXES, PART_KEYS
from x2w_hw.operator.presses import HALTS
from x2w_runtime.console.launch import NAME, Launch
from x2w_runtime.console.messages import ABSENCES


def controls(launch: Launch) -> dict[str, object]:
    absent = (*(() if launch.hands else HANDS_OF), *(() if launch.has_base else ("base",)))
    return {
        "device": NAME,
        "cameras": launch.cameras,
        "hands": launch.hands,
        "buttons": {button: key for key, button in BUTTON_KEYS.items()},
        "halts": HALTS,
        "confirmed_within_s": CONFIRMED_WITHIN_S,
        "absences": ABSENCES,
        "jog_keys": JOG_KEYS,
        "parts": [
            {"name": part, "key": key, "axes": PART_AXES[part]} for key, part in PART_KEYS.items() if part not in absent
        ],
    }
