import msgspec
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from logitserve.exceptions import InputValidationError
from logitserve.server.case_payloads import create_case
from logitserve.settings import load_settings
from logitserve.storage import case_repository
from logitserve.storage.case import StoredPrediction
from logitserve.storage.database import Database
from logitserve.storage.tables import METADATA
from tests.support import use_settings


@pytest.fixture
def settings(storage_settings):
    with use_settings(**storage_settings):
        return load_settings()


@pytest.fixture
def repository(settings):
    return case_repository.create_case_repository(settings)


def test_tables_match_migrations(settings):
    with Database(settings).begin_transaction() as connection:
        options = {"version_table": "logitserve_version"}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, METADATA) == []


def test_dataset_has_labelled_cases_oldest_first(repository, colic_model, monkeypatch):
    monkeypatch.setattr(case_repository, "_SCAN_PAGE_SIZE", 2)
    for pulse, outcome in (50, 1), (60, None), (70, 1), (80, 0), (90, 0):
        repository.add_case(create_case(colic_model, {"id": pulse, "features": {"pulse": pulse}}))
        repository.set_case_outcome(str(pulse), lambda _, outcome=outcome: outcome)
    dataset = repository.load_dataset(colic_model)
    assert dataset.values[:, colic_model.feature_names.index("pulse")].tolist() == [50, 70, 80, 90]
    assert dataset.outcomes.tolist() == [1, 1, 0, 0]


def test_dataset_of_empty_log_has_no_rows(repository, colic_model):
    assert repository.load_dataset(colic_model).values.shape == (0, len(colic_model.feature_names))


def test_dataset_rejects_outcomes_of_other_classes(repository, colic_model):
    case = create_case(colic_model, {"id": "a", "features": {"pulse": 60}})
    answer = StoredPrediction(classes=("no", "yes"), imputed=(), warnings=())
    repository.add_case(msgspec.structs.replace(case, answer=answer, outcome=1))
    with pytest.raises(InputValidationError):
        repository.load_dataset(colic_model)


def test_predictions_are_grouped_by_version(repository, colic_model):
    for case_id, version in ("a", "old"), ("b", "new"), ("c", "old"):
        case = create_case(colic_model, {"id": case_id, "features": {"pulse": 60}})
        repository.add_case(msgspec.structs.replace(case, version=version))
    predictions = repository.load_predictions(colic_model.name)
    case_counts = {version: len(cases.outcomes) for version, cases in predictions.items()}
    assert case_counts == {"old": 2, "new": 1}
