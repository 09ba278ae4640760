"""Finds a checkpoint and reads its description. Nothing here imports torch."""

import json
import re
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from x2w_policy_server.config import ModelConfig
from x2w_policy_server.statistics import Statistics
from x2w_proto.contract import Contract
from x2w_proto.errors import InputError
from x2w_proto.hub import download
from x2w_proto.validation import describe

FORMAT_VERSION = 1
DESCRIPTION_FILE = "checkpoint.json"
WEIGHTS_FILE = "model.safetensors"
TOKENIZER_FILE = "tokenizer.json"
DEMO_FOLDER = Path(__file__).parent / "demo"
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
SMALL_MODEL_BYTES = 2 * 10**7
CHOICES = 'Give a folder that `x2w train` wrote, a Hugging Face model as OWNER/NAME, or "demo".'


class Description(BaseModel):
    """The contents of `checkpoint.json`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int
    contract: Contract
    model: ModelConfig
    statistics: Statistics


def resolve_checkpoint(name: str) -> Path:
    """The folder meant by "demo", a path or a hub id, in that order."""
    files = [DESCRIPTION_FILE, WEIGHTS_FILE, TOKENIZER_FILE]
    folder = find_folder(str(DEMO_FOLDER) if name == "demo" else name, files, CHOICES)
    for file in (DESCRIPTION_FILE, WEIGHTS_FILE):
        if not (folder / file).is_file():
            raise InputError(f"{name or folder} is not a checkpoint: it has no {file}.\n{CHOICES}")
    return folder


def is_small(folder: Path) -> bool:
    """Whether one core keeps up with the checkpoint, with neither a GPU nor compiling."""
    return (folder / WEIGHTS_FILE).stat().st_size <= SMALL_MODEL_BYTES


def find_folder(name: str, files: list[str], choices: str) -> Path:
    """A path, or else a hub model, of which the `files` are downloaded."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    if folder.exists():
        raise InputError(f"{name} is a file, and a checkpoint is a folder.\n{choices}")
    if not HUB_ID.fullmatch(name):
        raise InputError(f"there is no checkpoint folder at {folder.absolute()}.\n{choices}")
    try:
        return download(name, name, "model", files)
    except InputError as error:
        raise InputError(f"{error}\n{choices}") from error


def damaged(path: Path, problem: str) -> InputError:
    return InputError(f"{path} can't be used: {problem.rstrip('.')}.\nCopy the checkpoint again, or use another.")


def read_description(folder: Path) -> Description:
    path = folder / DESCRIPTION_FILE
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise damaged(path, str(error.strerror)) from error
    except ValueError as error:
        raise damaged(path, f"it is not JSON ({error})") from error

    # The version comes first, because a newer format would otherwise be reported as a malformed one.
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this installation reads version {FORMAT_VERSION}.\n"
            "Upgrade x2w-runtime."
        )
    if version != FORMAT_VERSION:
        raise damaged(path, f"its format_version should be {FORMAT_VERSION}")
    try:
        description = Description.model_validate(fields)
        description.model.require_fit(description.contract)
        description.statistics.require_fit(description.contract)
    except ValidationError as error:
        raise damaged(path, describe(error)) from error
    except InputError as error:
        raise damaged(path, str(error)) from error
    return description


def read_tokenizer(folder: Path) -> str:
    try:
        return (folder / TOKENIZER_FILE).read_text("utf-8")
    except (OSError, UnicodeError) as error:
        raise damaged(folder / TOKENIZER_FILE, str(getattr(error, "strerror", error))) from error


def read_contract(folder: Path) -> Contract:
    return read_description(folder).contract
