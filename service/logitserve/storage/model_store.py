"""The stored versions of models, and which of them is active.

Versions are always read from `updates/` in the state directory. With a database, they are written
to the database, and that directory is its local copy.
"""

import logging
import os
import weakref
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp

from logitserve.exceptions import (
    ConfigurationError,
    ConflictError,
    InputValidationError,
    ModelFileError,
    NotFoundError,
)
from logitserve.features.text import format_value
from logitserve.model.logistic import LogisticModel
from logitserve.model.serialization import deserialize_artifact, load_model_file, serialize_artifact
from logitserve.settings import Settings
from logitserve.storage.state_directory import create_state_directory
from logitserve.storage.version_directory import VersionDirectory
from logitserve.storage.version_replication import MARKER_NAME, is_replica, replicate_versions
from logitserve.storage.version_storage import History, Lineage, StoredVersion, VersionStorage
lazy from logitserve.storage.database import Database
lazy from logitserve.storage.version_database import VersionDatabase

logger = logging.getLogger("logitserve")


class ModelStore:
    """Reads and changes which version of a base model is active. A base model is a trained file.

    Reads never access the database; call `synchronize` before them to follow it.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._database = VersionDatabase(Database(settings)) if settings.database_url else None
        self._directory = VersionDirectory(settings.state_dir / "updates")
        if self._database and not _is_writable(self._directory.path):
            self._directory = VersionDirectory(Path(mkdtemp(prefix="logitserve-")))
            weakref.finalize(self, rmtree, self._directory.path, ignore_errors=True)
        # The trained models that earlier releases shipped.
        self._archive = VersionDirectory(settings.models / "archive")

    def synchronize(self) -> None:
        """Follow the database, if there is one. It can raise `StorageUnavailableError`."""
        if self._database:
            replicate_versions(self._database, self._directory)

    def has_local_copy(self) -> bool:
        """Whether the active versions are known without the database."""
        return not self._database or is_replica(self._directory)

    def list_versions(self, name: str) -> list[StoredVersion]:
        """Return the stored versions of a model, oldest first."""
        entries = [*self._archive.list_versions(), *self._directory.list_versions()]
        by_version = {stored.version: stored for stored in entries if stored.model == name}
        return sorted(by_version.values(), key=lambda stored: stored.created_at)

    def find_version_path(self, name: str, version: str) -> Path:
        """Return the file of a stored version, or raise `NotFoundError`."""
        for directory in self._directory, self._archive:
            for stored in directory.list_versions():
                if (stored.model, stored.version) == (name, version):
                    return directory.get_file_path(stored)
        message = f"{name} has no version {format_value(version)}"
        raise NotFoundError(message, "unknown_version", ("version",))

    def load_version(self, base: LogisticModel, version: str) -> LogisticModel:
        """Return `base` or one of the stored versions of its name, or raise `NotFoundError`."""
        if version == base.version:
            return base
        return load_model_file(self.find_version_path(base.name, version), base.name)

    def get_active_version(self, base: LogisticModel) -> str:
        """Return the version to serve under the name of `base`.

        Until `base` has a history of its own, an update of a version that it supersedes is active.
        """
        histories = self._directory.read_histories()
        for base_version in (base.version, *base.spec.supersedes):
            if history := histories.get(Lineage(base.name, base_version)):
                return base.version if history[-1] == base_version else history[-1]
        return base.version

    def load_active_model(self, base: LogisticModel) -> LogisticModel:
        """Return the model to serve under the name of `base`."""
        try:
            model = self.load_version(base, self.get_active_version(base))
        except NotFoundError as error:
            message = f"{error}, though it is active; restore its file or use `rollback --to`"
            raise ModelFileError(message, "model_file_missing") from None
        update = model.artifact.update
        if model is base or not update or update.base_version in (base.version, model.version):
            return model
        return _add_upgrade_notice(model, base)

    def add_trained_file(self, path: Path) -> None:
        """Store a copy of a trained model's file, so that its version outlives that file."""
        content = path.read_bytes()
        version = LogisticModel(deserialize_artifact(content, path.name)).version
        stored = StoredVersion(path.stem, version, version, datetime.now(UTC))
        self._directory.add_file(stored, content)

    def activate_version(self, base: LogisticModel, model: LogisticModel, replaced: str) -> None:
        """Store `model` if it is new, and make it active in place of the version `replaced`.

        Raises:
            ConflictError: Another process has activated a version since `replaced` was read.
        """
        storage, history = self.get_writable_storage(), self._read_history(base)
        if self.get_active_version(base) != replaced:
            raise _create_conflict_error(base)
        stored_versions = {stored.version for stored in self.list_versions(base.name)}
        if model.version not in {base.version, *stored_versions}:
            stored = StoredVersion(base.name, base.version, model.version, datetime.now(UTC))
            storage.add_file(stored, serialize_artifact(model.artifact))
        self._replace_history(base, history, (*(history or ()), model.version))

    def roll_back(self, base: LogisticModel, version: str | None = None) -> None:
        """Activate the stored `version`, or by default undo the last activation."""
        history, active_version = self._read_history(base), self.get_active_version(base)
        if version is None and history:
            self._replace_history(base, history, history[:-1])
        elif version is None and active_version == base.version:
            raise InputValidationError(f"{base.name} has no update to roll back", "no_update")
        elif version != active_version:
            model = self.load_version(base, base.version if version is None else version)
            self.activate_version(base, model, active_version)

    def get_writable_storage(self) -> VersionStorage:
        """Return the storage that receives changes, or raise an error that says why none can."""
        if self._database:
            return self._database
        self.validate_database_setting()
        create_state_directory(self._settings)
        return self._directory

    def validate_database_setting(self) -> None:
        """Raise `ConfigurationError` if the versions are a copy of a database that is not set."""
        if not self._database and is_replica(self._directory):
            raise ConfigurationError(
                "the versions in this state directory are a copy of a database's, so set "
                "LOGITSERVE_DATABASE_URL. To stop using that database, delete "
                f"{self._directory.path / MARKER_NAME}",
                "database_required",
            )

    def _read_history(self, base: LogisticModel) -> History | None:
        return self._directory.read_histories().get(Lineage(base.name, base.version))

    def _replace_history(self, base: LogisticModel, old: History | None, new: History) -> None:
        storage = self.get_writable_storage()
        is_replaced = storage.replace_history(Lineage(base.name, base.version), old, new)
        self.synchronize()
        if not is_replaced:
            raise _create_conflict_error(base)


def _is_writable(directory: Path) -> bool:
    try:
        directory.parent.mkdir(0o700, parents=True, exist_ok=True)
        directory.mkdir(exist_ok=True)
    except OSError:
        return False
    return os.access(directory, os.W_OK)


def _create_conflict_error(base: LogisticModel) -> ConflictError:
    message = f"another process changed the version of {base.name} meanwhile; try again"
    return ConflictError(message, "version_changed")


def _add_upgrade_notice(model: LogisticModel, base: LogisticModel) -> LogisticModel:
    notice = (
        f"This is an update of an earlier {base.name}. It stays in service until "
        f"`logitserve update {base.name}` rebuilds it on version {base.version}."
    )
    logger.warning(notice, extra={"model": base.name, "version": model.version})
    about = model.spec.about.model_copy(update={"limits": (notice, *model.spec.about.limits)})
    spec = model.spec.model_copy(update={"about": about})
    return LogisticModel(replace(model.artifact, spec=spec), base.name)
