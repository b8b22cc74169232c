"""scripts/train.py rewrites a shipped model only if it is out of date."""

import shutil

import pytest

from scripts import train
from tests.support import MODELS_DIRECTORY


@pytest.fixture
def model_path(tmp_path, monkeypatch):
    """The admission model, in a copy of its directory that the script uses."""
    ignore = shutil.ignore_patterns("horse-colic.*")
    directory = shutil.copytree(MODELS_DIRECTORY, tmp_path / "models", ignore=ignore)
    monkeypatch.setattr(train, "MODELS_DIRECTORY", directory)
    return directory / "admission.joblib"


def is_rewritten(model_path):
    before = model_path.read_bytes()
    train.main()
    return model_path.read_bytes() != before


def test_unchanged_model_is_kept(model_path):
    assert not is_rewritten(model_path)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("admission.toml", 'title = "', 'title = "New '), ("data/admission.csv", "3.61", "3.62")],
)
def test_changed_spec_or_data_rewrites_the_model(model_path, name, old, new):
    path = model_path.parent / name
    path.write_text(path.read_text().replace(old, new, 1))
    assert is_rewritten(model_path)


def test_output_directory_is_always_written(model_path, tmp_path):
    train.main(tmp_path / "output")
    assert (tmp_path / "output" / model_path.name).exists()
