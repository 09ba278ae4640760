"""Downloads from the Hugging Face hub, whose library is slow to load and not on every machine."""

from pathlib import Path, PurePosixPath
from typing import Literal

from x2w_proto.errors import InputError

TIMEOUT_S = 10.0


def download(name: str, repository: str, kind: Literal["model", "dataset"], files: list[str]) -> Path:
    """The repository's folder in the cache. Offline, it is that of an earlier download which has the first file.

    `name` is what the user gave, and the later `files` may be patterns.
    """
    from huggingface_hub import dataset_info, model_info, snapshot_download, try_to_load_from_cache

    try:
        ask = model_info if kind == "model" else dataset_info
        ask(repository, timeout=TIMEOUT_S, expand=["sha"])  # a download would wait without limit
        return Path(snapshot_download(repository, repo_type=kind, allow_patterns=files))
    except Exception as error:  # the hub's errors and its HTTP library's have no common base
        if isinstance(cached := try_to_load_from_cache(repository, files[0], repo_type=kind), str):
            return Path(cached).parents[len(PurePosixPath(files[0]).parts) - 1]
        raise InputError(
            f"{name} is neither a folder ({Path(name).absolute()} does not exist) nor a {kind} that the Hugging Face "
            f"hub could supply ({first_line(error)})."
        ) from error


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
