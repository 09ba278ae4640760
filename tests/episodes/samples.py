"""Episodes whose every value follows from their seed."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from x2w_episodes.frame import Frame
from x2w_episodes.reader import Dataset
from x2w_episodes.schema import Schema
from x2w_episodes.writer import DatasetWriter
from x2w_proto.contract import CameraSpec

HEAD = CameraSpec(name="head", width=32, height=24)
WRIST = CameraSpec(name="wrist", width=17, height=9)
SCHEMA = Schema("bench", 30, ("shoulder", "elbow", "grip"), ("shoulder", "elbow"), (HEAD, WRIST))


def make_frames(seed, length=None, schema=SCHEMA):
    rng = np.random.default_rng(seed)
    return [
        Frame(
            state=rng.normal(seed, 1, len(schema.state_names)).astype(np.float32),
            action=rng.normal(size=len(schema.action_names)).astype(np.float32),
            images={c.name: rng.integers(0, 256, (c.height, c.width, 3), dtype=np.uint8) for c in schema.cameras},
            prompt="reach" if number < 2 else f"plie n° {seed}",
        )
        for number in range(length or 4 + seed % 3)
    ]


def save(path, seeds, schema=SCHEMA):
    with DatasetWriter(path, schema) as writer:
        for seed in seeds:
            writer.save_episode(make_frames(seed, schema=schema), seed=seed)


def assert_same(episode, frames):
    np.testing.assert_array_equal(episode.state, np.stack([frame.state for frame in frames]), strict=True)
    np.testing.assert_array_equal(episode.action, np.stack([frame.action for frame in frames]), strict=True)
    assert list(episode.prompts) == [frame.prompt for frame in frames]
    for name in frames[0].images:
        assert np.array_equal(list(episode.frames(name)), [frame.images[name] for frame in frames])


def assert_holds(path, seeds, schema=SCHEMA):
    dataset = Dataset(path)
    assert dataset.schema == schema
    assert [dataset.episode(index).seed for index in range(len(dataset))] == list(seeds)
    for index, seed in enumerate(seeds):
        assert_same(dataset.episode(index), make_frames(seed, schema=schema))


def snapshot(path):
    return {str(entry.relative_to(path)): entry.is_file() and entry.read_bytes() for entry in path.rglob("*")}


def read_json(path):
    return json.loads(path.read_text())


def edit_info(path, **fields):
    file = path / "meta/info.json"
    file.write_text(json.dumps(read_json(file) | fields))


def edit_column(file, column, values):
    table = pq.read_table(file)
    pq.write_table(table.set_column(table.column_names.index(column), column, pa.array(values)), file)
