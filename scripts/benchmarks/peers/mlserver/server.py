"""MLServer with its scikit-learn runtime, run as `mlserver start` does. Takes name, host, port."""

import asyncio
import sys

from mlserver import MLServer, ModelSettings, Settings
from mlserver.settings import ModelParameters
from mlserver.utils import install_uvloop_event_loop

name, host, port = sys.argv[1:]
settings = Settings(
    host=host,  # Of gRPC too, which cannot be switched off.
    http_port=int(port),
    grpc_port=0,
    parallel_workers=0,  # On one core, a pool of workers only adds a round trip.
    debug=False,  # No access log.
    metrics_endpoint=None,
    gzip_enabled=False,
)
# No adaptive batching: with so cheap a model, merging requests costs what it saves.
model = ModelSettings(
    name=name,
    implementation="mlserver_sklearn.SKLearnModel",
    parameters=ModelParameters(uri="model.joblib"),
)


async def run_server() -> None:
    await MLServer(settings).start([model])


install_uvloop_event_loop()
asyncio.run(run_server())
