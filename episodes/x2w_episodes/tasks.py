"""`meta/tasks`: the prompts, which frames refer to by number."""

import json
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from x2w_episodes.info import Info
from x2w_episodes.json_lines import read_lines
from x2w_episodes.layout import TASKS_PATH, V2, V2_TASKS_PATH, inside
from x2w_episodes.parquet import read_table
from x2w_proto.errors import InputError

# LeRobot takes a prompt from the pandas index of this file. Without this description of the index, it would
# silently give the row number as the prompt.
_PANDAS_METADATA = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": name, "field_name": name, "pandas_type": pandas_type, "numpy_type": numpy_type, "metadata": None}
        for name, pandas_type, numpy_type in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


def tasks_table(prompts: Sequence[str]) -> pa.Table:
    columns = {"task_index": pa.array(range(len(prompts)), pa.int64()), "task": pa.array(prompts, pa.string())}
    return pa.table(columns, metadata={"pandas": json.dumps(_PANDAS_METADATA)})


def read_tasks(root: Path, info: Info) -> dict[int, str]:
    """The prompts by their numbers. In v3, any past `total_tasks` belong to an episode that was never committed."""
    if info.codebase_version == V2:
        return _read_v2(inside(root, V2_TASKS_PATH))
    if (count := info.total_tasks) == 0:
        return {}
    path = inside(root, TASKS_PATH)
    table = read_table(path)
    # Where the index was saved without a name, pandas gives its column this one.
    column = "task" if "task" in table.column_names else "__index_level_0__"
    rows = table.slice(0, count).to_pylist()
    if len(rows) < count or not all(
        row.get("task_index") == number and isinstance(row.get(column), str) for number, row in enumerate(rows)
    ):
        raise InputError(f"{path} is malformed: it must hold {count} prompts, with task_index counting from 0.")
    return {number: row[column] for number, row in enumerate(rows)}


def _read_v2(path: Path) -> dict[int, str]:
    tasks: dict[int, str] = {}
    for line in read_lines(path):
        number, task = line.get("task_index"), line.get("task")
        if not isinstance(number, int) or not isinstance(task, str) or tasks.setdefault(number, task) != task:
            raise InputError(f"{path} is malformed: each line needs its own task_index and a task, unlike {line}.")
    return tasks
