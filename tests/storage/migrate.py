"""A process that migrates the configured database, and pauses before the commit.

It prints `paused`, and resumes when its standard input closes.
"""

import sys

import sqlalchemy as sa

from logitserve.settings import load_settings
from logitserve.storage.database import Database


def pause_at_version_update(connection, cursor, statement, *_):
    if statement.startswith("UPDATE logitserve_version") and not sys.stdin.closed:
        if connection.dialect.name == "postgresql":
            assert connection.exec_driver_sql("SHOW statement_timeout").scalar() == "0"
        print("paused", flush=True)
        sys.stdin.read()
        sys.stdin.close()  # so that later revisions do not pause


def shrink_page_cache(connection):
    """Make SQLite write uncommitted pages to the file, as it does in a large migration."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA cache_size = 1")


if __name__ == "__main__":
    sa.event.listen(sa.Engine, "after_cursor_execute", pause_at_version_update)
    if "--small-cache" in sys.argv:
        sa.event.listen(sa.Engine, "begin", shrink_page_cache)
    with Database(load_settings()).begin_transaction():
        pass
