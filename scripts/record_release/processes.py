"""The release's command line and server, with a fixed clock, and PostgreSQL."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from scripts.record_release.constants import API_KEY, MODELS, Json

# The release's CLI, with a clock that advances by one minute on each call.
CLI_SOURCE = """
import datetime, itertools, sys
from logitserve.cases import case, log
from logitserve.cli import main
from logitserve.training import update

minutes = itertools.count()
start = datetime.datetime(2027, 1, int(sys.argv.pop(1)), 9, 0, 0, 250000, datetime.UTC)

class FixedDatetime(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return start + datetime.timedelta(minutes=next(minutes))

case.datetime = log.datetime = update.datetime = FixedDatetime
main()
"""


def build_environment(settings: Json) -> dict[str, str]:
    inherited = {key: value for key, value in os.environ.items() if "LOGITSERVE" not in key}
    variables = {f"LOGITSERVE_{key.upper()}": str(value) for key, value in settings.items()}
    return inherited | {"OPENBLAS_NUM_THREADS": "1"} | variables


def run_cli(*arguments: object, python: str = sys.executable, **settings: Any) -> None:
    command = [python, "-I", "-c", CLI_SOURCE, "2", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as state_directory:
        environment = build_environment({"state_dir": state_directory} | settings)
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL, timeout=300)


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def run_server(
    python: str = sys.executable, day: int = 1, **settings: Any
) -> Iterator[httpx.Client]:
    """Serve with `settings`; the server's clock starts on `day` of January 2027."""
    port = find_free_port()
    headers = {"authorization": f"Bearer {API_KEY}"} if "api_key" in settings else {}
    with (
        tempfile.TemporaryDirectory() as state_directory,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False
        ) as client,
    ):
        environment = build_environment({"models": MODELS, "state_dir": state_directory} | settings)
        command = [python, "-I", "-c", CLI_SOURCE, str(day), "serve", "--port", str(port)]
        process = subprocess.Popen(command, env=environment)
        try:
            deadline = time.monotonic() + 60
            while True:
                try:
                    client.get("/health")
                    break
                except httpx.ConnectError:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise
                    time.sleep(0.05)
            yield client
        finally:
            process.terminate()
            process.wait(60)


def find_postgres_program(name: str) -> str:
    debian_paths = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(debian_paths[-1]) if debian_paths else name


@contextmanager
def run_postgres() -> Iterator[str]:
    """Start PostgreSQL on loopback and yield the URL of an empty database."""
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL does not run as root
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)

        def run_pg_ctl(*arguments: str) -> None:
            command = [find_postgres_program("pg_ctl"), "--silent", "-D", "data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=directory, timeout=120)

        run_pg_ctl("init", "-o", "--auth=trust --username=test --encoding=UTF8 --no-sync")
        run_pg_ctl("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -c timezone=UTC")
        try:
            yield f"postgresql://test@127.0.0.1:{port}/postgres"
        finally:
            run_pg_ctl("stop", "-m", "fast")


def dump_postgres(url: str) -> str:
    """Return SQL without psql meta-commands, comments or version-specific settings."""
    options = ["--column-inserts", "--no-owner", "--no-privileges", "--encoding=UTF8"]
    dump = subprocess.check_output([find_postgres_program("pg_dump"), *options, url]).decode()
    skipped_prefixes = ("\\", "--", "SET ", "SELECT pg_catalog.set_config")
    lines = [line for line in dump.split("\n") if line and not line.startswith(skipped_prefixes)]
    return "\n".join(lines) + "\n"
