import pytest

from tests.storage.support import DATABASES, create_storage_settings


@pytest.fixture(params=DATABASES)
def storage_settings(request, tmp_path):
    return create_storage_settings(request, tmp_path)
