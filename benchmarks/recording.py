"""Records three 720p cameras with our writer and with LeRobot's, in turns, and compares CPU time, bytes and pauses.

Each of LeRobot's set-ups streams its encoding, at the coarsest quality that still reaches our PSNR. `ratios` has its
cheapest set-up. The pictures are photographs that pan and turn, with a sensor's noise. LeRobot needs Python 3.12.
"""

import itertools
import json
import os
import runpy
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from support.command import run_benchmark  # isort: skip (it sets the threads before NumPy loads)

import cv2
import numpy as np

from support import recording_turn
from support.recording_turn import CAMERAS, FPS, HEIGHT, WIDTH, frame_at
from support.transport_frames import NOISE_LEVELS, PHOTOGRAPHS, camera_frames
from x2w_episodes.reader import Dataset

ENVIRONMENTS = Path(__file__).parents[1] / "tests" / "peers" / "environments.py"
SET_UPS = {
    "AV1, its default": {},
    "H.264, as its guide advises for a weak CPU": {"vcodec": "h264"},
    "H.264 with our preset and keyframes": {"vcodec": "h264", "preset": "ultrafast", "g": 10},
}
QUALITIES, SCENES, TRIAL_ROWS = range(8, 50), 20, 10


def moving_frames() -> np.ndarray:
    scenes, random = camera_frames().mean(axis=0, dtype=np.float32), np.random.default_rng(0)
    frames = np.empty((SCENES, *scenes.shape), np.uint8)
    for number, camera in np.ndindex(frames.shape[:2]):
        motion = cv2.getRotationMatrix2D((WIDTH / 2, 2 * HEIGHT * (camera - 0.5)), 0.1 * number, 1 + 0.002 * number)
        moved = cv2.warpAffine(scenes[camera], motion, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
        frames[number, camera] = (
            (moved + NOISE_LEVELS * random.standard_normal(moved.shape, np.float32)).round().clip(0, 255)
        )
    return frames


class Writer:
    def __init__(self, python: object, frames: np.ndarray, folder: Path, stack: ExitStack) -> None:
        command, pipe = [python, "-P", recording_turn.__file__, folder / "frames.npy"], subprocess.PIPE
        self._log, self._frames, self._folder = folder / "log", frames, folder
        log, offline = stack.enter_context(self._log.open("a")), os.environ | {"HF_HUB_OFFLINE": "1"}
        self._process = stack.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=offline)
        )

    def record(self, encoder: dict[str, Any] | None, episodes: int, rows: int) -> dict[str, float]:
        with tempfile.TemporaryDirectory(dir=self._folder) as parent:
            request = {"folder": f"{parent}/data", "encoder": encoder, "episodes": episodes, "rows": rows}
            print(json.dumps(request), file=self._process.stdin, flush=True)
            if not (answer := self._process.stdout.readline()):
                sys.exit(self._log.read_text()[-3000:])
            episode, size = (
                Dataset(request["folder"]).episode(0),
                sum(f.stat().st_size for f in Path(parent).rglob("*.*")),
            )
            errors = [
                cv2.norm(image, frame_at(self._frames, number)[camera], cv2.NORM_L2SQR) / image.size
                for camera, name in enumerate(CAMERAS)
                for number, image in enumerate(itertools.islice(episode.frames(name), 3 * TRIAL_ROWS))
            ]
        return json.loads(answer) | {
            "psnr_db": 10 * np.log10(255**2 / np.mean(errors)),
            "mb_a_second": size * FPS / (episodes * rows) / 1e6,
        }


def coarsest(lerobot: Writer, encoder: dict[str, Any], psnr_db: float) -> dict[str, Any]:
    good, bad = QUALITIES[0], QUALITIES[-1]
    while bad - good > 1:
        crf = (good + bad) // 2
        reaches = lerobot.record(encoder | {"crf": crf}, 1, TRIAL_ROWS)["psnr_db"] >= psnr_db
        good, bad = (crf, bad) if reaches else (good, crf)
    return encoder | {"crf": good}


def measure(quick: bool) -> dict[str, Any]:
    python, frames = runpy.run_path(str(ENVIRONMENTS))["lerobot_python"](), moving_frames()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        np.save(folder / "frames.npy", frames)
        ours, lerobot = (Writer(each, frames, folder, stack) for each in (sys.executable, python))
        psnr_db, set_ups = ours.record(None, 1, TRIAL_ROWS)["psnr_db"], list(SET_UPS.items())[-1 if quick else 0 :]
        encoders = {"ours": None} | {name: coarsest(lerobot, encoder, psnr_db) for name, encoder in set_ups}
        turns: dict[str, list[dict[str, float]]] = {name: [] for name in encoders}
        for _ in range(1 if quick else 3):
            for name, encoder in encoders.items():
                turns[name].append((ours if encoder is None else lerobot).record(encoder, 2, 2 * FPS))
    rows = {
        name: {key: float(np.median([turn[key] for turn in each])) for key in each[0]} for name, each in turns.items()
    }
    for name, row in rows.items():
        print(name, encoders[name], *(f"{key} {value:.1f}" for key, value in row.items()))
    cheapest = min(row["cpu_ms_a_row"] for name, row in rows.items() if name != "ours")
    return {
        "ratios": {"lerobot": cheapest / rows["ours"]["cpu_ms_a_row"]},
        "writers": rows,
        "encoders": encoders,
        "photographs": PHOTOGRAPHS,
    }


if __name__ == "__main__":
    run_benchmark(__doc__, measure)
