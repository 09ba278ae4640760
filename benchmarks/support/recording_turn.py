"""One writer records episodes at 30 Hz. It runs in that writer's own environment, on requests from its input."""

import json
import os
import resource
import sys
import time
from pathlib import Path

import numpy as np

CAMERAS, WIDTH, HEIGHT, FPS = ("head", "left_wrist", "right_wrist"), 1280, 720, 30
STATE, ACTION = np.linspace(0, 1, 89, dtype=np.float32), np.linspace(0, 1, 25, dtype=np.float32)


def frame_at(frames, number):
    """To and fro, so that the motion has no cut."""
    return frames[abs((number + len(frames) - 1) % (2 * len(frames) - 2) - len(frames) + 1)]


def our_writer(folder, _):
    from x2w_episodes.frame import Frame
    from x2w_episodes.recorder import Recorder
    from x2w_episodes.schema import Schema
    from x2w_episodes.writer import DatasetWriter
    from x2w_proto.contract import CameraSpec

    names = [tuple(map(str, range(len(values)))) for values in (STATE, ACTION)]
    cameras = tuple(CameraSpec(name=name, width=WIDTH, height=HEIGHT) for name in CAMERAS)
    recorder = Recorder(DatasetWriter(folder, Schema("bench", FPS, *names, cameras)))

    def add(images):
        recorder.add(Frame(STATE, ACTION, dict(zip(CAMERAS, images, strict=True)), "fold"))

    def close():
        recorder.close()
        assert not (recorder.rows_without_images or recorder.failure), "the encoder fell behind"

    return recorder.begin, add, recorder.end, close


def lerobot_writer(folder, encoder):
    from lerobot.configs.video import RGBEncoderConfig
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    keys, vectors = [f"observation.images.{name}" for name in CAMERAS], {"observation.state": STATE, "action": ACTION}
    features = {
        key: {"dtype": "video", "shape": (HEIGHT, WIDTH, 3), "names": ["height", "width", "channels"]} for key in keys
    }
    features |= {key: {"dtype": "float32", "shape": values.shape, "names": None} for key, values in vectors.items()}
    options = {"streaming_encoding": True, "encoder_drop_on_full": False, "encoder_threads": 1}
    dataset = LeRobotDataset.create(
        "bench/x", FPS, features, folder, rgb_encoder=RGBEncoderConfig(**encoder), **options
    )

    def add(images):
        dataset.add_frame(dict(zip(keys, images, strict=True)) | vectors | {"task": "fold"})

    return lambda: None, add, dataset.save_episode, dataset.finalize


def resident_mb(field):
    return (
        next(int(line.split()[1]) for line in Path("/proc/self/status").read_text().splitlines() if field in line) / 1e3
    )


def cpu_s():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def take_turn(frames, folder, encoder, episodes, rows):
    begin, add, end, close = (our_writer if encoder is None else lerobot_writer)(Path(folder), encoder)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before_mb, before_s, pauses_s, adds_s = resident_mb("VmRSS"), cpu_s(), [], []
    for _ in range(episodes):
        began = time.perf_counter()
        begin()
        for number in range(rows):
            time.sleep(max(0.0, began + number / FPS - time.perf_counter()))
            due = time.perf_counter()
            add(frame_at(frames, number))
            adds_s.append(time.perf_counter() - due)
        ended = time.perf_counter()
        end()
        pauses_s.append(time.perf_counter() - ended + adds_s[-rows])
    close()
    return {
        "cpu_ms_a_row": 1000 * (cpu_s() - before_s) / (episodes * rows),
        "added_mb": resident_mb("VmHWM") - before_mb,
        "pause_ms": 1000 * max(pauses_s),
        "longest_add_ms": 1000 * max(adds_s),
    }


if __name__ == "__main__":
    answers, all_frames = os.fdopen(os.dup(1), "w"), np.load(sys.argv[1])
    os.dup2(2, 1)  # encoders print
    for request in sys.stdin:
        print(json.dumps(take_turn(all_frames, **json.loads(request))), file=answers, flush=True)
