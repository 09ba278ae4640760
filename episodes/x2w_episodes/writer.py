"""Appends episodes to a LeRobot v3 dataset that is valid at every instant."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

import av

from x2w_episodes.frame import Frame
from x2w_episodes.info import Info, new_info, read_info
from x2w_episodes.journal import DAMAGED, PREFIX, SCRATCH, Journal, Scene, has_rows_beyond, unsaved_journals
from x2w_episodes.layout import INFO_PATH
from x2w_episodes.ledger import Ledger, read_ledger
from x2w_episodes.schema import Schema, differences
from x2w_episodes.staging import STAGING_FOLDER, FolderLock, Staging
from x2w_episodes.take import stage_take
from x2w_proto.errors import InputError, X2WError


class DatasetWriter:
    """Creates the dataset at `path` or appends to it, and keeps other writers out until it is closed."""

    def __init__(self, path: Path | str, schema: Schema) -> None:
        self.path = Path(path)
        self.schema, self._closed = schema, False
        self.damaged: list[Path] = []
        """Journals of which only the rows before the damage were saved."""
        empty = new_info(schema)
        try:
            with ExitStack() as on_failure:
                self.path.mkdir(parents=True, exist_ok=True)
                self.root = self.path.resolve()
                on_failure.callback(FolderLock(self.root).release)
                self._known: Ledger | None = read_ledger(self.root, self._open(empty))
                self.recovered = self._recover()
                """The episodes that an earlier writer left unsaved."""
                self._resources = on_failure.pop_all()
        except OSError as error:
            raise InputError(f"Can't write a dataset at {self.path}: {error.strerror}. Use another folder.") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        self._resources.close()

    @property
    def episode_count(self) -> int:
        return self._ledger().info.total_episodes

    def seeds(self, scenario: str | None = None) -> set[int]:
        """Those of the scenario's saved episodes, from earlier runs too."""
        return {seed for seed, own in self._ledger().scenes if seed is not None and own == scenario}

    def save_episode(
        self,
        frames: Iterable[Frame],
        *,
        seed: int | None = None,
        scenario: str | None = None,
        success: bool | None = None,
    ) -> int:
        """Encodes each frame as it comes. On return the episode is on disk; on an error, no part of it counts."""
        self._require_open()
        if seed is not None and not -(2**63) <= seed < 2**63:
            raise InputError(f"The seed {seed} can't be recorded: it must fit a signed 64-bit integer.")
        try:
            with ExitStack() as stack:
                journal = stack.enter_context(closing(Journal(self.root, self.schema, Scene(seed, scenario), SCRATCH)))
                stack.callback(journal.path.unlink, missing_ok=True)
                for frame in frames:
                    journal.add(frame)
                journal.end(None if success is None else bool(success))
                if (number := self._commit(journal.path)) is None:
                    raise InputError("it has no frames.")
                return number
        except InputError as error:
            raise InputError(f"Episode {self.episode_count} was not saved: {error}") from error
        except (OSError, av.FFmpegError) as error:
            raise X2WError(f"Can't save an episode in {self.path}: {error}. The earlier ones are intact.") from error

    def commit(self, journal: Path) -> int | None:
        """Makes an episode of a journal that has rows, and gives its number. On an error the journal stays."""
        self._require_open()
        try:
            return self._commit(journal)
        except (OSError, av.FFmpegError) as error:
            raise X2WError(
                f"Can't save an episode in {self.path}: {error}. Make room, and the next start saves it."
            ) from error

    def _commit(self, journal: Path) -> int | None:
        ledger, number = self._ledger(), None
        if journal.stem not in ledger.takes:  # it is, after a kill between its commit and its removal
            with Staging(self.root) as staging:
                if take := stage_take(journal, self.schema, staging, ledger.info.total_episodes):
                    number, ledger = ledger.info.total_episodes, ledger.stage(staging, take)
                    self._known = None  # if the commit is interrupted, only the disk knows which side of it we are on
                    staging.commit(ledger.info.to_json())
                    self._known = ledger
            rows = len(take.prompts) if take else 0
            if (not take or take.about["interrupted"]) and has_rows_beyond(journal, rows):
                self.damaged.append(journal.rename(journal.with_suffix(DAMAGED)))
                return number
        journal.unlink()
        return number

    def _recover(self) -> list[int]:
        for scratch in self.root.glob(f"{PREFIX}*{SCRATCH}"):
            scratch.unlink()
        numbers = [self.commit(journal) for journal in unsaved_journals(self.root)]
        return [number for number in numbers if number is not None]

    def _require_open(self) -> None:
        if self._closed:
            raise X2WError(f"The writer of {self.path} is closed. Open a new one to append.")

    def _ledger(self) -> Ledger:
        if self._known is None:
            self._known = read_ledger(self.root, read_info(self.root))
        return self._known

    def _open(self, empty: Info) -> Info:
        if all(entry.name == STAGING_FOLDER for entry in self.root.iterdir()):
            with Staging(self.root) as staging:
                staging.create(empty.to_json())
        if not (self.root / INFO_PATH).exists():
            raise InputError(f"{self.path} is not empty, and is not a dataset. Use a new or empty folder.")
        info = read_info(self.path)
        if info.x2w_format_version is None:
            raise InputError(f"{self.path} is a dataset that another program wrote or changed. Use a new folder.")
        if found := differences(info.to_schema(), self.schema):
            raise InputError(f"Can't append to {self.path}: {'; '.join(found)}. Use a new folder.")
        if odd := info.features.keys() ^ empty.features.keys():
            raise InputError(
                f"Can't append to {self.path}: only one side has {', '.join(sorted(odd))}. Use a new folder."
            )
        return info
