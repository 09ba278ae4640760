"""Datasets in which each row's holder is spelt out: . is the policy, O the operator and s a script."""

import json

import numpy as np
import pyarrow.parquet as pq

from x2w_episodes.frame import Control, Frame
from x2w_episodes.schema import Schema
from x2w_episodes.writer import DatasetWriter
from x2w_proto.contract import CameraSpec

CONTROLS = {".": Control.POLICY, "O": Control.OPERATOR, "s": Control.SCRIPT}
CAMERA = CameraSpec(name="head", width=8, height=16)
TOY = Schema("toy", 30, ("x.position",), ("x.position",), ())


def stand_in(profile):
    return Schema(profile.name, 30, profile.layout.state_names, profile.layout.action_names, (CAMERA,))


def record(path, *episodes, schema=TOY, subtasks=("fold",), seeds=False):
    """Each episode is its marks and its success. The sub-tasks share it evenly.

    The operator moves the first joint, and the picture's grey is the row's number.
    """
    with DatasetWriter(path, schema) as writer:
        for number, (marks, success) in enumerate(episodes):
            frames = (
                Frame(
                    np.zeros(len(schema.state_names)),
                    np.eye(len(schema.action_names))[0] * (mark == "O"),
                    {"head": np.full((CAMERA.height, CAMERA.width, 3), row % 256, np.uint8)},
                    "fold it",
                    control=CONTROLS[mark],
                    subtask=subtasks[row * len(subtasks) // len(marks)],
                    in_rollout="." in marks,
                )
                for row, mark in enumerate(marks)
            )
            writer.save_episode(frames, success=success, seed=number if seeds else None)
    return path


def drop_columns(path, *columns):
    info = json.loads((path / "meta/info.json").read_text())
    info["features"] = {key: feature for key, feature in info["features"].items() if key not in columns}
    (path / "meta/info.json").write_text(json.dumps(info))
    for file in path.glob("data/*/*.parquet"):
        pq.write_table(pq.read_table(file).drop_columns(list(columns)), file)
    return path
