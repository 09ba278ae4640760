"""LeRobot's side of the training benchmark. It runs in LeRobot's environment, on requests from its input."""

import json
import os
import runpy
import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from torchvision.transforms import v2

RECORDING = runpy.run_path(str(Path(__file__).with_name("recording_turn.py")))


def write(folder, encoder, episodes, rows):
    frames = np.load(sys.argv[1], mmap_mode="r")
    _, add, end, close = RECORDING["lerobot_writer"](Path(folder), encoder)
    for _ in range(episodes):
        for number in range(rows):
            add(np.array(RECORDING["frame_at"](frames, number)))
        end()
    close()


def load(folder, backend, size, horizon, batch_size, batches):
    """CPU milliseconds a sample. Opening the dataset and its decoders is not counted."""
    window = {"action": [row / RECORDING["FPS"] for row in range(horizon)]}
    options = {"image_transforms": v2.Resize(size), "video_backend": backend, "return_uint8": True}
    dataset = LeRobotDataset("bench/x", folder, delta_timestamps=window, **options)
    for first in dataset.meta.episodes["dataset_from_index"]:
        dataset[first]
    loader = torch.utils.data.DataLoader(dataset, batch_size, shuffle=True)
    began, samples = time.process_time(), 0
    for batch in islice(loader, batches):
        samples += len(batch["action"])
    spent = time.process_time() - began
    shapes = [batch[key].shape[1:] for key in dataset.meta.video_keys]
    assert shapes == [(3, *size)] * 3 and batch["action"].shape[1] == horizon
    return 1000 * spent / samples


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # encoders print
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for line in sys.stdin:
        name, arguments = json.loads(line)
        print(json.dumps({"write": write, "load": load}[name](*arguments)), file=answers, flush=True)
