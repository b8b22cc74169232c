import pytest

from tests.support import use_settings


@pytest.fixture(autouse=True)
def isolate_settings(tmp_path):
    with use_settings(state_dir=tmp_path / "state"):
        yield
