"""Versions of models as files.

`NAME/BASE_VERSION/` holds one model file per version, and a `history` file that lists the
activated versions, one per line.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

lazy from filelock import FileLock

from logitserve.exceptions import ConfigurationError
from logitserve.model.atomic_write import write_atomically
from logitserve.model.serialization import MODEL_FILE_SUFFIX
from logitserve.storage.version_storage import History, Lineage, StoredVersion

_HISTORY_NAME = "history"


class VersionDirectory:
    """A `VersionStorage` in the directory `path`, which is created by the first write."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def list_versions(self) -> list[StoredVersion]:
        return [
            StoredVersion(*lineage, path.stem, datetime.fromtimestamp(path.stat().st_mtime, UTC))
            for lineage, path in self._iter_files()
            if path.suffix == MODEL_FILE_SUFFIX
        ]

    def read_histories(self) -> dict[Lineage, History]:
        return {
            lineage: tuple(path.read_text().split())
            for lineage, path in self._iter_files()
            if path.name == _HISTORY_NAME
        }

    def read_file(self, stored: StoredVersion) -> bytes:
        return self.get_file_path(stored).read_bytes()

    def add_file(self, stored: StoredVersion, content: bytes) -> None:
        if not (path := self.get_file_path(stored)).exists():
            with write_atomically(path) as file:
                file.write(content)
            os.utime(path, (stored.created_at.timestamp(),) * 2)

    def replace_history(self, lineage: Lineage, expected: History | None, history: History) -> bool:
        with self.lock():
            if self.read_histories().get(lineage) != expected:
                return False
            with write_atomically(self.path.joinpath(*lineage, _HISTORY_NAME)) as file:
                file.write("".join(f"{version}\n" for version in history).encode())
            return True

    def get_file_path(self, stored: StoredVersion) -> Path:
        return self.path / stored.model / stored.base_version / (stored.version + MODEL_FILE_SUFFIX)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other processes and threads. The lock is reentrant."""
        with FileLock(self.path / ".lock", is_singleton=True):
            yield

    def _iter_files(self) -> Iterator[tuple[Lineage, Path]]:
        for model_directory in _list_directory(self.path):
            for base_directory in _list_directory(model_directory):
                lineage = Lineage(model_directory.name, base_directory.name)
                yield from ((lineage, path) for path in _list_directory(base_directory))


def _list_directory(path: Path) -> list[Path]:
    try:
        return [child for child in path.iterdir() if not child.name.startswith(".")]
    except FileNotFoundError, NotADirectoryError:
        return []
    except PermissionError:
        raise ConfigurationError(
            f"this user may not read {path}, which may hold updates; grant access, or set "
            "LOGITSERVE_STATE_DIR",
            "state_unreadable",
        ) from None
