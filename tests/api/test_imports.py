import subprocess
import sys

import pytest

import logitserve
from tests.support import create_environment

HEAVY_MODULES = {"pyarrow", "sqlalchemy", "logitserve.training"}


def test_every_exported_name_resolves():
    assert [getattr(logitserve, name).__name__ for name in logitserve.__all__] == logitserve.__all__


@pytest.mark.process
@pytest.mark.parametrize(
    ("code", "forbidden_modules"),
    [
        ("import logitserve", {"numpy", "pydantic", "starlette", *HEAVY_MODULES}),
        ("from logitserve.cli import main; main(['--help'], standalone_mode=False)", {"numpy"}),
        ("import logitserve; logitserve.load_model('admission')", {"starlette", *HEAVY_MODULES}),
        (
            # The app is created as in a real start, but no socket is opened.
            "import uvicorn; uvicorn.Server.run = lambda server: server.config.load()\n"
            "from logitserve.cli import main; main(['serve'], standalone_mode=False)",
            HEAVY_MODULES,
        ),
    ],
    ids=["import", "help", "load_model", "serve"],
)
def test_unneeded_modules_are_not_imported(code, forbidden_modules):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    output = subprocess.check_output(command, env=create_environment(), text=True, timeout=60)
    assert not forbidden_modules.intersection(output.splitlines()[-1].split())
