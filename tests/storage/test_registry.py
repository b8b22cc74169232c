"""The registry reads an invalid file once, and again only after it changes."""

import shutil
from pathlib import Path
from unittest.mock import patch

import pytest

import logitserve
from logitserve.model import serialization
from logitserve.settings import load_settings
from logitserve.storage.registry import ModelRegistry
from tests.support import MODELS_DIRECTORY, read_shipped_records, use_settings


@pytest.mark.parametrize("is_update", [False, True])
def test_a_corrupt_file_is_read_once_and_loaded_when_it_is_repaired(tmp_path, is_update):
    path = Path(shutil.copy(MODELS_DIRECTORY / "admission.joblib", tmp_path))
    with use_settings(models=tmp_path, state_dir=tmp_path / "state"):
        registry = ModelRegistry(load_settings())
        old_version = expected_version = registry.get_model("admission").version
        if is_update:
            records = [
                record | {"gre": 500 + index, "outcome": "admitted" if index % 9 else "rejected"}
                for index, record in enumerate(read_shipped_records("admission")[:200])
            ]
            expected_version = logitserve.update_model("admission", records).model.version
            assert expected_version != old_version
            (path,) = (tmp_path / "state").rglob(f"{expected_version}.joblib")
    content = path.read_bytes()
    path.write_bytes(content[:100])

    deserialize = serialization.deserialize_artifact
    with patch.object(serialization, "deserialize_artifact", wraps=deserialize) as spy:
        for _ in range(3):
            registry.refresh()
            assert path.name in registry.load_errors["admission"]
            assert registry.get_model("admission").version == old_version
    assert spy.call_count == 1

    path.write_bytes(content)
    registry.refresh()
    assert registry.load_errors == {}
    assert registry.get_model("admission").version == expected_version
