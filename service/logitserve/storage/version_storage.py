"""The interface of the places that store versions of models."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple, Protocol


class Lineage(NamedTuple):
    """A trained model, which is the base of its updates."""

    model: str
    base_version: str


class StoredVersion(NamedTuple):
    """A model file. `version` equals `base_version` for a copy of the trained model."""

    model: str
    base_version: str
    version: str
    created_at: datetime


# The activated versions of a lineage, oldest first. The last is active.
type History = tuple[str, ...]


class VersionStorage(Protocol):
    """Stores model files, which are never changed or deleted, and the history of each lineage."""

    def list_versions(self) -> list[StoredVersion]:
        """Return every stored version of every model."""

    def read_histories(self) -> Mapping[Lineage, History]:
        """Return the history of every lineage that has one."""

    def read_file(self, stored: StoredVersion) -> bytes:
        """Return the model file of a stored version."""

    def add_file(self, stored: StoredVersion, content: bytes) -> None:
        """Store a model file, unless its version is stored already."""

    def replace_history(self, lineage: Lineage, expected: History | None, history: History) -> bool:
        """Store `history` if the present one is `expected`, and return whether it was."""
