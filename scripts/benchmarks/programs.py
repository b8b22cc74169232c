"""The measured programs. To add a peer, add a directory under `peers/` and a `Program` here."""

import io
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.csv

from . import BUILD_DIRECTORY, HOST, PEERS_DIRECTORY, ROOT
from .inputs import COLIC, Dataset, DataSource

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Inherited, these would change a program's defaults or make it compile its code at every start.
REMOVED_VARIABLE_PREFIXES = (
    *("LOGITSERVE_", "UVICORN_", "WEB_CONCURRENCY", "OTEL_", "MLSERVER_", "PYTHON"),
    *THREAD_VARIABLES,
)
NO_TELEMETRY = {"FASTAPI_OTEL_AUTO_CONFIGURE": "false", "ORT_DISABLE_TELEMETRY": "1"}
# The peers that do not install on the project's Python get their own, from conda-forge.
PEER_PYTHON_VERSIONS = {"fastapi_onnx": "3.14", "glum": "3.14", "mlserver": "3.12"}
# Each benchmark trains its own models, since the code may have changed. They are deleted at exit.
_MODELS_DIRECTORY = TemporaryDirectory(prefix="logitserve-benchmark-")


@dataclass(frozen=True, kw_only=True)
class Program:
    """Commands that run in their own virtualenv, in a directory that holds one model.

    Commands and variables may use `{peer}` and `{shared}`, which are directories under `peers/`,
    and `{model}`, the model's name.

    Attributes:
        peer: The directory under `peers/` that has the requirements.txt.
        command: What is measured. A server's has `{host}` and `{port}`, and a job's `{input}`
            and `{output}`, an empty directory.
        train_command: Writes the model, from the CSV file `{input}`.
        offline_command: Reads a CSV of records, and prints a CSV of their probabilities.
        tolerance: The maximum difference between a measured and an offline probability.
    """

    name: str
    peer: str
    command: str = ""
    train_command: str = "python {shared}/train.py {input}"
    offline_command: str = "python {shared}/offline.py"
    variables: tuple[tuple[str, str], ...] = ()
    tolerance: float = 1e-9

    def get_model_directory(self, source: DataSource) -> Path:
        return Path(_MODELS_DIRECTORY.name, self.peer, str(hash(self.train_command)), source.name)

    def prepare_model(self, source: DataSource) -> None:
        """Install the program and train its model, unless that is already done."""
        _install_requirements(self.peer)
        directory = self.get_model_directory(source)
        if directory.exists():
            return
        directory.mkdir(parents=True)
        if self.train_command == LOGITSERVE.train_command and source is COLIC:
            for shipped_model in (ROOT / "models").glob("*.joblib"):
                shutil.copy(shipped_model, directory)
        elif self.train_command:
            data = source.get_training_data().to_csv(has_outcome=True)
            (directory / "training.csv").write_bytes(data)
            self._run_command(self.train_command, source, directory, input="training.csv")

    def predict_offline(
        self, source: DataSource, dataset: Dataset, directory: Path | None = None
    ) -> np.ndarray:
        """Return the probability of survival for each row, from the model in `directory`."""
        directory = directory or self.get_model_directory(source)
        output = self._run_command(self.offline_command, source, directory, dataset.to_csv())
        return pyarrow.csv.read_csv(io.BytesIO(output))["probability_survived"].to_numpy()

    def format_command(
        self, template: str, source: DataSource, **values: object
    ) -> tuple[list[str], dict[str, str]]:
        """Return a command's arguments and its environment."""
        values |= {"peer": PEERS_DIRECTORY / self.peer, "shared": PEERS_DIRECTORY / "shared"}
        values |= {"host": HOST, "model": source.name}
        executable, *arguments = (word.format(**values) for word in shlex.split(template))
        variables = NO_TELEMETRY | {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(REMOVED_VARIABLE_PREFIXES) and key not in NO_TELEMETRY
        }
        variables |= {key: value.format(**values) for key, value in self.variables}
        if _is_logitserve(self.peer):
            # The editable install may belong to another checkout that shares `build/`.
            variables["PYTHONPATH"] = str(ROOT / "service")
        executable_path = BUILD_DIRECTORY / self.peer / "venv" / "bin" / executable
        return [str(executable_path), *arguments], variables

    def _run_command(
        self, template: str, source: DataSource, cwd: Path, stdin: bytes = b"", **values: object
    ) -> bytes:
        command, variables = self.format_command(template, source, **values)
        return subprocess.run(
            command, input=stdin, cwd=cwd, env=variables, capture_output=True, check=True
        ).stdout


def _is_logitserve(peer: str) -> bool:
    return peer.startswith("logitserve")


@cache
def _install_requirements(peer: str) -> None:
    requirements_path = PEERS_DIRECTORY / peer / "requirements.txt"
    virtualenv = BUILD_DIRECTORY / peer / "venv"
    requirements, installed_path = requirements_path.read_text(), virtualenv / "requirements.txt"
    if _is_logitserve(peer):
        requirements += (ROOT / "pyproject.toml").read_text()
    if installed_path.exists() and installed_path.read_text() == requirements:
        return
    print(f"Installing into {virtualenv}", file=sys.stderr)
    if python_version := PEER_PYTHON_VERSIONS.get(peer):
        shutil.rmtree(virtualenv, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        create = ["micromamba", "create", "--quiet", "--yes", "--prefix", virtualenv, *channel]
        subprocess.check_call([*create, f"python={python_version}", "pip"], stdout=sys.stderr)
    else:
        subprocess.check_call([sys.executable, "-m", "venv", "--clear", virtualenv])
    pip = [virtualenv / "bin" / "pip", "install", "--quiet", "--requirement", requirements_path]
    # With `PYTHONPATH`, pip would count packages outside the virtualenv as installed.
    subprocess.check_call(pip, cwd=ROOT, stdout=sys.stderr, env=os.environ | {"PYTHONPATH": ""})
    installed_path.write_text(requirements)


# scikit-learn's advice for latency: do not check each input for NaN.
ASSUME_FINITE = ("SKLEARN_ASSUME_FINITE", "1")

LOGITSERVE = Program(
    name="logitserve",
    peer="logitserve",
    command="logitserve serve --models . --host {host} --port {port}",
    train_command="logitserve train {input} --target outcome --out {model}.joblib",
    offline_command="logitserve predict {model}.joblib -",
    variables=(("LOGITSERVE_STATE_DIR", "state"),),  # Never the user's own cases and updates.
)
# Its offline probabilities are those of the scikit-learn pipeline that it imported.
LOGITSERVE_IMPORTED = Program(
    name=LOGITSERVE.name,
    peer="logitserve_python",
    command="logitserve serve --models models --host {host} --port {port}",
    train_command="python {peer}/import_pipeline.py {model} {shared}/train.py {input} scaled",
    variables=LOGITSERVE.variables,
)
FASTAPI_ONNX = Program(
    name="FastAPI + onnxruntime",
    peer="fastapi_onnx",
    command="uvicorn app:app --app-dir {peer} --host {host} --port {port} --loop uvloop"
    " --http httptools --no-access-log --no-proxy-headers --no-server-header --no-date-header",
    train_command="python {shared}/train.py {input} onnx",
    tolerance=1e-4,  # It computes in float32.
)
MLSERVER = Program(
    name="MLServer",
    peer="mlserver",
    command="python {peer}/server.py {model} {host} {port}",
    variables=(ASSUME_FINITE,),
)
MLSERVER_PIPELINE = replace(MLSERVER, train_command="python {shared}/train.py {input} scaled")
PANDAS = Program(name="pandas", peer="pandas_sklearn")
