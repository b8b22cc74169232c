"""The list of a model's versions, as users see it."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, TypedDict

from logitserve.model.logistic import LogisticModel
from logitserve.storage.case import format_timestamp
from logitserve.storage.model_store import ModelStore
from logitserve.storage.version_storage import StoredVersion


class VersionDescription(TypedDict):
    """`created_at` is when the version was stored. `base_version` is the trained version."""

    version: str
    created_at: str
    active: bool
    origin: Literal["trained", "update"]
    base_version: str


def describe_versions(
    store: ModelStore, base: LogisticModel, base_path: Path, active_version: str
) -> list[VersionDescription]:
    """Describe `base`, whose file is `base_path`, and its stored versions, oldest first."""
    entries = store.list_versions(base.name)
    if all(stored.version != base.version for stored in entries):
        modified_at = datetime.fromtimestamp(base_path.stat().st_mtime, UTC)
        entries.append(StoredVersion(base.name, base.version, base.version, modified_at))
    return [
        VersionDescription(
            version=stored.version,
            created_at=format_timestamp(stored.created_at),
            active=stored.version == active_version,
            origin="trained" if stored.version == stored.base_version else "update",
            base_version=stored.base_version,
        )
        for stored in sorted(entries, key=lambda stored: stored.created_at)
    ]
