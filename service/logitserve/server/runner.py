"""Runs the application on uvicorn."""

import os
import sys
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import prometheus_client
import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from logitserve.exceptions import LogitserveError
from logitserve.server.app import create_app
from logitserve.server.logs import LOGGING_CONFIG, logger
from logitserve.server.metrics import MULTIPROCESS_VARIABLE
from logitserve.server.protocol import HttpProtocol
from logitserve.server.routes.health import SERVER_STATE_KEY
from logitserve.settings import Settings
from logitserve.storage.registry import ModelRegistry
lazy from logitserve.storage.database import validate_database

# Longer than proxies keep an idle connection.
_KEEP_ALIVE_SECONDS = 75


def run_server(settings: Settings) -> None:
    """Serve until the process receives SIGTERM or SIGINT."""
    # pyarrow's own allocator cannot reuse what NumPy frees, which adds 50 MiB to the peak.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    config = uvicorn.Config(
        partial(_create_worker_app, settings),
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        http=partial(_create_protocol, settings.client_timeout),  # type: ignore[arg-type]
        ws="none",
        log_config=LOGGING_CONFIG,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_lame_duck=settings.drain_seconds,
        timeout_graceful_shutdown=settings.client_timeout,
    )
    if settings.workers == 1:
        uvicorn.Server(config).run()
        return
    ModelRegistry(settings)  # so that an invalid model stops the start, and not each worker
    if settings.database_url:
        validate_database(settings)
    with TemporaryDirectory(prefix="logitserve-") as metrics_directory:
        os.environ[MULTIPROCESS_VARIABLE] = metrics_directory
        Multiprocess(config, sockets=[config.bind_socket()]).run()


def _create_protocol(client_timeout_seconds: int, **arguments: Any) -> HttpProtocol:
    # uvicorn copies `app_state` into each request's scope, where `/health` looks for a shutdown.
    arguments["app_state"][SERVER_STATE_KEY] = arguments["server_state"]
    return HttpProtocol(client_timeout_seconds, **arguments)


def _create_worker_app(settings: Settings) -> ASGIApp:
    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    try:
        return create_app(settings)
    except LogitserveError as error:
        if settings.workers == 1:
            raise
        # A file became invalid after the start. The supervisor starts this worker again.
        logger.error("worker cannot start", extra={"cause": str(error)})
        sys.exit(1)
