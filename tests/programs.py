"""Programs besides Python that some tests need."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest


def require_program(program, debian_package, directories=()):
    """The path of a program: from the variable of its name, or else on PATH or in `directories`."""
    __tracebackhide__ = True
    variable = program.upper().replace("-", "_")
    if override := os.environ.get(variable):
        return shutil.which(override) or pytest.fail(
            f"{variable} is {override!r}, which is not a program", pytrace=False
        )
    path = os.pathsep.join([*os.get_exec_path(), *map(str, directories)])
    return shutil.which(program, path=path) or skip_outside_ci(
        f"{program} is not on PATH. Install it (on Debian: sudo apt-get install {debian_package}), "
        f"or set {variable} to its path."
    )


def skip_outside_ci(advice):
    """Skip the test, except in CI, where a skip would hide lost coverage."""
    __tracebackhide__ = True
    if os.environ.get("CI"):
        pytest.fail(advice, pytrace=False)
    pytest.skip(advice)


@contextmanager
def start_process(*command, **variables):
    """A server in the background. pytest shows its output when a test fails."""
    process = subprocess.Popen(command, env=os.environ | variables, stdin=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)
