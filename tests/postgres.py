"""A real PostgreSQL and PgBouncer on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

from tests.programs import require_program, start_process
from tests.support import find_free_port, is_listening, wait_until

MEMORY_DIRECTORY = Path("/dev/shm")
MIN_FREE_BYTES = 2 * 2**30


class Postgres:
    def __init__(self, directory):
        self.directory, self.port, self.database_numbers = directory, find_free_port(), count()
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.pg_ctl = require_program("pg_ctl", "postgresql", debian)
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(directory, self.user)
        self.run_pg_ctl("init", "-o", "--auth=trust --username=test --encoding=UTF8 --no-sync")

    def run_pg_ctl(self, *arguments):
        command = [self.pg_ctl, "--silent", "-D", self.directory / "data", *arguments]
        subprocess.run(command, check=True, user=self.user, cwd=self.directory, timeout=120)

    def start(self):
        # `fsync` matters only if the machine crashes.
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off"
        self.run_pg_ctl("start", "-l", self.directory / "log", "-o", options)

    def stop(self):
        self.run_pg_ctl("stop", "-m", "fast")

    def get_url(self, name):
        return f"postgresql://test:hush-hush@127.0.0.1:{self.port}/{name}"

    def create_database(self, encoding="UTF8"):
        name = f"test{next(self.database_numbers)}"
        with psycopg.connect(self.get_url("postgres"), autocommit=True) as connection:
            connection.execute(
                f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'"
            )
        return self.get_url(name)

    @contextmanager
    def start_pgbouncer(self, url):
        """Yield the URL of a pooler in transaction mode, with one server connection to `url`."""
        program, port = require_program("pgbouncer", "pgbouncer", ["/usr/sbin"]), find_free_port()
        config_path = self.directory / f"pgbouncer-{port}.ini"
        config_path.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=test\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        user_arguments = ["--user", self.user] if self.user else []
        with start_process(program, *user_arguments, config_path):
            wait_until(lambda: is_listening(port))
            yield url.replace(f":{self.port}/", f":{port}/")


def find_memory_directory():
    """Return a tmpfs with enough space, or None. Deleting a cluster from disk takes seconds."""
    is_usable = os.access(MEMORY_DIRECTORY, os.W_OK)
    has_space = is_usable and shutil.disk_usage(MEMORY_DIRECTORY).free > MIN_FREE_BYTES
    return MEMORY_DIRECTORY if has_space else None


@contextmanager
def start_postgres():
    with tempfile.TemporaryDirectory(dir=find_memory_directory()) as directory:
        postgres = Postgres(Path(directory))
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.stop()
