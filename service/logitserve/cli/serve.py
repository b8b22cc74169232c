"""`logitserve serve`."""

import signal
import sys
from pathlib import Path
from typing import Any

import click

lazy from logitserve.server.runner import run_server
lazy from logitserve.settings import load_settings


@click.command("serve")
@click.option(
    "--models", type=Path, help="Directory of model files.  [default: the shipped models]"
)
@click.option("--host", help="Address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=int, help="[default: $PORT, or 8000]")
@click.option("--workers", type=int, help="Number of processes.  [default: 1]")
def serve_command(**overrides: Any) -> None:
    """Serve models over HTTP."""
    # SIGTERM is a clean stop, whether it arrives during the imports (process 1 would ignore it)
    # or is raised again by uvicorn after the last response.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    run_server(load_settings(**overrides))
