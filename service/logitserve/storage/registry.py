"""The models that a service has loaded, each named after its file."""

import logging
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from logitserve.exceptions import (
    ConfigurationError,
    LogitserveError,
    ModelFileError,
    NotFoundError,
    ServiceUnavailableError,
    StorageUnavailableError,
)
from logitserve.features.text import format_list, format_value
from logitserve.model.logistic import LogisticModel
from logitserve.model.serialization import MODEL_FILE_SUFFIX, load_model_file
from logitserve.settings import Settings
from logitserve.storage.model_store import ModelStore
from logitserve.storage.state_directory import has_case_log
from logitserve.storage.version_list import VersionDescription, describe_versions

DEFAULT_MODEL_NAME = "horse-colic"

_PINNED_MODEL_CACHE_SIZE = 16

logger = logging.getLogger("logitserve")


def find_model_files(directory: Path) -> dict[str, Path]:
    """Return the model files in `directory`, by model name."""
    return {path.stem: path for path in sorted(directory.glob(f"[!.]*{MODEL_FILE_SUFFIX}"))}


class ModelRegistry:
    """Keeps the active version of each model in `settings.models` loaded.

    `refresh` replaces the dictionaries below and never mutates them, so readers need no lock.

    Attributes:
        models: The loaded models, by name.
        load_errors: The message for each file that cannot be loaded, by name.
        unavailable_cause: Why no model is loaded, while the active versions are unknown.

    Raises:
        ConfigurationError: The directory has no model file, or one that cannot be loaded.
    """

    def __init__(self, settings: Settings) -> None:
        self.models: dict[str, LogisticModel] = {}
        self.load_errors: dict[str, str] = {}
        self.unavailable_cause = ""
        self._settings = settings
        self._store = ModelStore(settings)
        self._synchronization_error = ""
        # For each name, its trained model, and the signature of that model's file.
        self._bases: dict[str, tuple[LogisticModel, object]] = {}
        # By name and kind of file: the signature of a file that failed to load, and the message.
        self._invalid_files: dict[tuple[str, str], tuple[object, str]] = {}
        self._stored_bases: set[tuple[str, str]] = set()
        self._load_version = lru_cache(_PINNED_MODEL_CACHE_SIZE)(self._store.load_version)
        self._load_changes()
        if self.load_errors:
            raise ConfigurationError("\n".join(self.load_errors.values()), "model_file")
        if not self._bases:
            raise ConfigurationError(
                f"there is no model file (*{MODEL_FILE_SUFFIX}) in {settings.models}", "no_model"
            )

    def get_model(self, name: str | None, version: str | None = None) -> LogisticModel:
        """Return a version of a model. By default, the active version of the default model."""
        models = self.models
        if model := self.get_default_model() if name is None else models.get(name):
            if version is None or version == model.version:
                return model
            return self._load_version(self._bases[model.name][0], version)
        if self.unavailable_cause:
            raise ServiceUnavailableError(self.unavailable_cause, "no_model")
        problem = "name a model" if name is None else f"there is no model {format_value(name)}"
        raise NotFoundError(
            f"{problem}; choose from {format_list(models)}", "unknown_model", ("model",)
        )

    def describe_versions(self, name: str) -> list[VersionDescription]:
        """Describe each version that `get_model` can return for `name`."""
        active_version = self.get_model(name).version
        path = self._settings.models / (name + MODEL_FILE_SUFFIX)
        return describe_versions(self._store, self._bases[name][0], path, active_version)

    def get_default_model(self) -> LogisticModel | None:
        """Return the only model, or else the one named `DEFAULT_MODEL_NAME`, if there is one."""
        models = self.models
        return next(iter(models.values())) if len(models) == 1 else models.get(DEFAULT_MODEL_NAME)

    def refresh(self) -> None:
        """Apply changed files and versions. An unloadable one keeps the old model in service."""
        old_models, old_errors = self.models, self.load_errors
        self._load_changes()
        for name in old_models.keys() - self.models.keys():
            logger.info("model removed", extra={"model": name})
        for name, model in self.models.items():
            if model is not old_models.get(name):
                logger.info("model loaded", extra={"model": name, "version": model.version})
        for name, cause in self.load_errors.items() - old_errors.items():
            logger.error("model file refused", extra={"model": name, "cause": cause})

    def _load_changes(self) -> None:
        self._synchronize_store()
        paths = find_model_files(self._settings.models)
        models = {name: model for name, model in self.models.items() if name in paths}
        errors = {}
        for name, path in paths.items():
            try:
                old_base = self._bases.get(name, (None,))[0]
                base = self._load_base(path)
                if not self._store.has_local_copy():
                    continue
                version = self._store.get_active_version(base)
                if base is not old_base or name not in models or models[name].version != version:
                    models[name] = self._load_active_model(base, version)
                self._store_base(base, path)
            except (LogitserveError, OSError, UnicodeError) as error:
                errors[name] = str(error)
        self.models, self.load_errors = models, errors
        self.unavailable_cause = (
            ""
            if self._store.has_local_copy()
            else (f"the active versions are unknown, because {self._synchronization_error}")
        )

    def _synchronize_store(self) -> None:
        cause = ""
        try:
            self._store.synchronize()
        except (StorageUnavailableError, OSError) as error:
            cause = str(error)
        if cause and not self._synchronization_error:
            logger.error("versions cannot be read from the database", extra={"cause": cause})
        elif self._synchronization_error and not cause:
            logger.info("versions are read from the database again")
        self._synchronization_error = cause

    def _load_base(self, path: Path) -> LogisticModel:
        # The signature is taken before the file is read, so that no change is missed.
        signature = _get_file_signature(path)
        if path.stem not in self._bases or self._bases[path.stem][1] != signature:
            base = self._load_file((path.stem, "base"), signature, lambda: load_model_file(path))
            self._bases[path.stem] = base, signature
        return self._bases[path.stem][0]

    def _load_active_model(self, base: LogisticModel, version: str) -> LogisticModel:
        try:
            signature = _get_file_signature(self._store.find_version_path(base.name, version))
        except NotFoundError:
            signature = None
        return self._load_file(
            (base.name, "version"),
            (version, signature),
            lambda: self._store.load_active_model(base),
        )

    def _load_file(
        self, key: tuple[str, str], signature: object, load: Callable[[], LogisticModel]
    ) -> LogisticModel:
        """Call `load`, unless it has already failed on a file with this `signature`."""
        failure = self._invalid_files.get(key)
        if failure and failure[0] == signature:
            raise ModelFileError(failure[1])
        self._invalid_files.pop(key, None)
        try:
            return load()
        except ModelFileError as error:
            self._invalid_files[key] = signature, str(error)
            raise

    def _store_base(self, base: LogisticModel, path: Path) -> None:
        """Copy a trained file once there is a case log, whose cases name the file's version."""
        key = base.name, base.version
        if key in self._stored_bases or not has_case_log(self._settings):
            return
        self._stored_bases.add(key)
        try:
            self._store.add_trained_file(path)
        except OSError as error:
            logger.error("version not stored", extra={"model": base.name, "cause": str(error)})


def _get_file_signature(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
