"""What a page is told once: the robot's parts, and the keys."""

from x2w_hw.operator.device import HAND_AXES
from x2w_hw.operator.keys import BUTTON_KEYS, CONFIRMED_WITHIN_S, GRIP, JOG_KEYS, PART_AXES, PART_KEYS
from x2w_runtime.console.inbox import SAFE_BUTTONS
from x2w_runtime.console.launch import NAME, Launch
from x2w_runtime.console.messages import ABSENCES


def controls(launch: Launch) -> dict[str, object]:
    hands = {"left hand": launch.hands[:1], "right hand": launch.hands[-1:], "both hands": launch.hands}
    absent = {part for part in hands if not launch.hands} | (set() if launch.has_base else {"base"})
    return {
        "device": NAME,
        "cameras": launch.cameras,
        "hands": launch.hands,
        "hand_axes": HAND_AXES,
        "grip_axis": GRIP,
        "buttons": {button: key for key, button in BUTTON_KEYS.items()},
        "safe_buttons": SAFE_BUTTONS,
        "confirmed_within_s": CONFIRMED_WITHIN_S,
        "absences": ABSENCES,
        "jog_keys": JOG_KEYS,
        "parts": [
            {"name": part, "key": key, "hands": hands.get(part, ()), "axes": PART_AXES[part]}
            for key, part in PART_KEYS.items()
            if part not in absent
        ],
    }
