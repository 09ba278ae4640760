"""Datasets on the Hugging Face hub. Opening one downloads its metadata, and each other file comes when it is read."""

import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from x2w_episodes.layout import INFO_PATH
from x2w_proto.errors import InputError

HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)((?:/\w[\w.-]*)*)")
"""OWNER/NAME, then a folder if the repository holds several datasets."""
TIMEOUT_S = 10.0


@dataclass(frozen=True)
class Snapshot:
    """One commit of a repository, in the hub's cache."""

    repository: str
    folder: Path
    root: Path
    """The dataset's folder, at or below `folder`."""

    def fetch(self, path: Path) -> None:
        from huggingface_hub import hf_hub_download

        name = path.relative_to(self.folder).as_posix()
        try:
            hf_hub_download(self.repository, name, repo_type="dataset", revision=self.folder.name)
        except Exception as error:  # the hub's errors and its HTTP library's have no common base
            raise InputError(f"The hub could not supply {name} of {self.repository} ({_cause(error)}).") from error


def find_snapshot(name: Path) -> Snapshot | None:
    """None if the name is a path: it has not the form of a hub id, or it begins with something that is here."""
    match = HUB_NAME.fullmatch(name.as_posix())
    if match is None or Path(name.parts[0]).exists():
        return None
    if find_spec("huggingface_hub") is None:
        raise InputError(f'There is no folder at {name.absolute()}. If it is a hub id, install the extra "server".')
    from huggingface_hub import dataset_info, snapshot_download, try_to_load_from_cache

    repository, inner = match[1], Path(match[2].lstrip("/"))
    try:
        dataset_info(repository, timeout=TIMEOUT_S, expand=["sha"])  # a download would wait without limit
        folder = Path(snapshot_download(repository, repo_type="dataset", allow_patterns=str(inner / "meta/*")))
    except Exception as error:
        cached = try_to_load_from_cache(repository, str(inner / INFO_PATH), repo_type="dataset")
        if not isinstance(cached, str):
            raise InputError(
                f"{name} is neither a folder ({name.absolute()} does not exist) nor a dataset that the Hugging Face "
                f"hub could supply ({_cause(error)}). Check the name."
            ) from error
        folder = Path(cached).parents[len((inner / INFO_PATH).parts) - 1]
    if not (folder / inner / INFO_PATH).exists():
        raise InputError(f"{name} on the hub has no {INFO_PATH}. Name the dataset's folder: {repository}/FOLDER.")
    folder = folder.resolve()
    return Snapshot(repository, folder, folder / inner)


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0]
