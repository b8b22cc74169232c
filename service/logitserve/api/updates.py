"""Updating a model with local cases, and rolling an update back."""

from pathlib import Path
from typing import NamedTuple, Unpack

lazy import pyarrow as pa

from logitserve.api.model import Model, find_base_path, load_base_model, open_model_store
from logitserve.api.table_arguments import (
    FilePath,
    NoticeCallback,
    ProgressCallback,
    TableArguments,
    create_table_options,
    get_data_name,
    read_dataset,
)
from logitserve.exceptions import ConflictError, InputValidationError
from logitserve.features.matrix import Dataset
from logitserve.features.spec import read_spec
from logitserve.model.artifact import CASE_LOG
from logitserve.model.fingerprints import compute_case_checksums
from logitserve.model.logistic import LogisticModel
lazy from logitserve.settings import load_settings
lazy from logitserve.storage.case_repository import create_case_repository
lazy from logitserve.storage.state_directory import has_case_log
lazy from logitserve.storage.version_list import VersionDescription, describe_versions
lazy from logitserve.tables.reader import TableSource
lazy from logitserve.training.new_features import add_features
lazy from logitserve.training.update import update_model as select_updated_model
lazy from logitserve.training.update_baseline import CaseSource, match_cases
lazy from logitserve.training.update_cases import select_new_cases


class UpdateSummary(NamedTuple):
    """The result of `update_model`.

    Attributes:
        model: The model that is now in service, or would be after a dry run.
        previous_version: The version that was in service before, which may be the same.
        reason: Why `model` was chosen.
        path: The model file that was written, or None.
    """

    model: Model
    previous_version: str
    reason: str
    path: Path | None = None


def update_model(
    name: FilePath,
    data: TableSource | None = None,
    *,
    spec: FilePath | None = None,
    replace: bool = False,
    dry_run: bool = False,
    data_name: str | None = None,
    on_notice: NoticeCallback | None = None,
    on_progress: ProgressCallback | None = None,
    **options: Unpack[TableArguments],
) -> UpdateSummary:
    """Refit a model to local cases, and put the result in service if it predicts them better.

    Args:
        name: The name or the path of the trained model, whose file is not changed.
        data: All cases with outcomes, including those of earlier updates. By default, the case log.
        spec: A spec file. The fields that the model lacks are added, and the rest is not used.
        replace: Whether these cases may replace those of earlier updates.
        dry_run: Whether to return the result without storing it.
        data_name: What the model's metadata calls `data`. By default, its file name.
        on_notice: Called with each message about unused columns and dropped rows.
        on_progress: Called with the fraction of the comparison that each fit adds.
        **options: See `TableArguments`.

    Raises:
        InputValidationError: The data is invalid or lacks earlier cases, or the file is an update.
        StorageUnavailableError: The state directory or the database cannot be used.
    """
    table_options, base = create_table_options(options), load_base_model(name)
    if base.artifact.update:
        raise InputValidationError(
            f"{name} is itself an update, so its cases would count twice; name the trained file",
            "already_updated",
        )
    store = open_model_store(is_database_required=True)
    store.validate_database_setting()
    if not dry_run:
        store.get_writable_storage()  # so that an error comes before the fitting
    added_features = read_spec(Path(spec)).fields if spec else ()
    while True:
        current = store.load_active_model(base)
        kept_features = [item for item in current.spec.fields if item.named_only]
        prior = add_features(add_features(base, kept_features), added_features)
        if data is None:
            dataset, source = _read_case_log(prior)
        else:
            dataset = read_dataset(data, prior.spec, table_options, on_notice, by_time=True)
            source = CaseSource(data_name or get_data_name(data))
        pa.default_memory_pool().release_unused()  # or the memory of the table's text is retained
        dataset, notices = select_new_cases(base, dataset, may_have_copies=data is not None)
        if on_notice:
            for notice in notices:
                on_notice(notice)
        store_id = source.store_id or _find_case_store(prior, dataset)
        source = CaseSource(source.name, store_id, replace)
        model, reason = select_updated_model(base, current, dataset, source, on_progress, prior)
        if dry_run or model.version == current.version:
            return UpdateSummary(Model(model), current.version, reason)
        store.add_trained_file(find_base_path(name))
        try:
            store.activate_version(base, model, current.version)
        except ConflictError:
            continue  # Another update finished first, so the comparison is repeated with it.
        path = None if model is base else store.find_version_path(base.name, model.version)
        return UpdateSummary(Model(model), current.version, reason, path)


def _read_case_log(model: LogisticModel) -> tuple[Dataset, CaseSource]:
    repository = create_case_repository(load_settings())
    return repository.load_dataset(model), CaseSource(CASE_LOG, repository.get_store_id())


def _find_case_store(model: LogisticModel, dataset: Dataset) -> str | None:
    """Return the id of the case log if it holds all of `dataset`, as it does an export's cases."""
    if not has_case_log(load_settings()):
        return None
    try:
        logged, source = _read_case_log(model)
    except InputValidationError:
        return None
    checksums = (compute_case_checksums(item.values, item.outcomes) for item in (logged, dataset))
    return source.store_id if match_cases(*checksums)[0].all() else None


def roll_back_model(name: FilePath, *, to: str | None = None) -> Model:
    """Activate an earlier version of the model with this name or path, and return it.

    Args:
        name: The name or the path of the trained model.
        to: Any stored version. By default, the one that was active before the last change.

    Raises:
        InputValidationError: The model has no update.
        NotFoundError: The version `to` is not stored.
    """
    store, base = open_model_store(is_database_required=True), load_base_model(name)
    store.roll_back(base, to)
    return Model(store.load_active_model(base))


def list_versions(name: FilePath) -> list[VersionDescription]:
    """Describe the versions of the model with this name or path, oldest first."""
    store, base = open_model_store(), load_base_model(name)
    return describe_versions(store, base, find_base_path(name), store.get_active_version(base))
