"""LeRobot v3's names for files and features, and the rule that keeps every path inside the dataset."""

from pathlib import Path

from x2w_proto.errors import InputError

INFO_PATH = "meta/info.json"
STATS_PATH = "meta/stats.json"
TASKS_PATH = "meta/tasks.parquet"
EPISODES_PATH = "meta/episodes/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
EPISODES_GLOB = "meta/episodes/*/*.parquet"
DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
FILES_PER_CHUNK = 1000

STATE = "observation.state"
ACTION = "action"
CAMERA_PREFIX = "observation.images."


def numbered(file_number: int) -> dict[str, int]:
    """The fields that a path template needs for the n-th file of its kind."""
    chunk_index, file_index = divmod(file_number, FILES_PER_CHUNK)
    return {"chunk_index": chunk_index, "file_index": file_index}


def inside(root: Path, relative: str | Path) -> Path:
    """A file of the dataset. Datasets come from strangers, so neither `..` nor a link may lead out of `root`."""
    try:
        path = (root / relative).resolve()
    except (OSError, RuntimeError, ValueError) as error:  # a loop of links, or a NUL in the name
        raise InputError(f"{root} names the file {str(relative)!r}, which is not a usable path: {error}.") from error
    if not path.is_relative_to(root.resolve()):
        raise InputError(
            f"{root} names the file {relative}, which leads outside the dataset, to {path}. "
            "Correct its metadata, or replace the link with a copy."
        )
    return path
