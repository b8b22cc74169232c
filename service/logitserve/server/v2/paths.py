"""The paths that identify a model."""

from starlette.requests import Request

from logitserve.model.logistic import LogisticModel
from logitserve.server.context import get_context

MODEL_PATH = "/v2/models/{name}"
VERSION_PATH = "/v2/models/{name}/versions/{version}"


def get_path_model(request: Request) -> LogisticModel:
    """Return the model that the path names: the given version, or else the active one."""
    parameters = request.path_params
    return get_context(request).registry.get_model(parameters["name"], parameters.get("version"))
