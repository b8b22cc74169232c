import pytest
from hypothesis import settings

from logitserve.model.serialization import load_model_file
from tests.postgres import start_postgres
from tests.support import MODELS_DIRECTORY, ROOT_DIRECTORY, create_client, start_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def client():
    """The app with the shipped models, called in process."""
    with create_client() as client:
        yield client


@pytest.fixture(scope="session")
def server():
    """`logitserve serve` with the shipped models. Mark its tests with `process`."""
    with start_server() as server:
        yield server


@pytest.fixture(scope="session")
def colic_model():
    return load_model_file(MODELS_DIRECTORY / "horse-colic.joblib")


@pytest.fixture(scope="session")
def released_colic_model():
    """The previous colic model, whose spec has `supported` and `distance_from`."""
    return load_model_file(ROOT_DIRECTORY / "tests/released/fixtures/models/horse-colic.joblib")


@pytest.fixture(scope="session")
def admission_model():
    return load_model_file(MODELS_DIRECTORY / "admission.joblib")


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server. Mark its tests with `database`."""
    with start_postgres() as postgres:
        yield postgres
