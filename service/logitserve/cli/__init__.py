"""The `logitserve` command. Its modules import lazily, so each command loads only what it uses."""

import os
from typing import Any, override

import click

from logitserve.cli.cases import cases_command
from logitserve.cli.evaluate import evaluate_command
from logitserve.cli.importing import import_command
from logitserve.cli.predict import predict_command
from logitserve.cli.serve import serve_command
from logitserve.cli.train import train_command
from logitserve.cli.update import rollback_command, update_command, versions_command
from logitserve.exceptions import LogitserveError


class CommandGroup(click.Group):
    """Lists commands in their given order, and reports expected errors without a traceback."""

    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    @override
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits quietly
        except (LogitserveError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=CommandGroup,
    commands=[
        serve_command,
        train_command,
        import_command,
        predict_command,
        evaluate_command,
        cases_command,
        update_command,
        rollback_command,
        versions_command,
    ],
)
@click.version_option(package_name="logitserve")
def main() -> None:
    """Train logistic-regression models and serve their predictions."""
    # BLAS starts a thread for each of the host's cores, whatever the CPU quota. The matrices are
    # small, so additional threads only add overhead. This must precede the import of numpy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
