"""The parameters and settings of tests that run on both databases."""

import pytest

from tests.support import API_KEY

DATABASES = ["sqlite", pytest.param("postgresql", marks=pytest.mark.database)]


def create_storage_settings(request, directory):
    """Return the settings of an empty case log in the database `request.param`."""
    settings = {"api_key": API_KEY, "state_dir": directory / "state"}
    if request.param == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").create_database()
    return settings
