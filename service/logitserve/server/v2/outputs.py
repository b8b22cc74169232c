"""Encoding of inference responses, as JSON or with the binary tensor extension."""

from collections.abc import Iterable

import msgspec
import numpy as np
from numpy.typing import NDArray
from starlette.responses import Response

from logitserve.features.matrix import FloatArray
from logitserve.model.diagnostics import WarningDetail
from logitserve.model.logistic import LogisticModel
from logitserve.server.responses import JsonResponse
from logitserve.server.v2.schemas import (
    BINARY_MEDIA_TYPE,
    HEADER_LENGTH_HEADER,
    InferParameters,
    InferRequest,
    InferResponse,
    OutputName,
    OutputTensor,
)

_DEFAULT_PARAMETERS = InferParameters()
_DEFAULT_OUTPUTS: dict[OutputName, InferParameters | None] = {
    "predict": None,
    "predict_proba": None,
}
_MLSERVER_DEFAULT_OUTPUTS: dict[OutputName, InferParameters | None] = {"predict": None}
_MLSERVER_CONTENT_TYPES = frozenset({"np", "pd"})


def create_infer_response(
    model: LogisticModel,
    request: InferRequest,
    probabilities: FloatArray,
    imputed: Iterable[str],
    warnings: Iterable[WarningDetail],
) -> Response:
    """Return the outputs that `request` asks for, given each row's probability of class 1."""
    request_parameters = request.parameters or _DEFAULT_PARAMETERS
    requested = {output.name: output.parameters for output in request.outputs or ()}
    is_mlserver = _is_mlserver_request(request)
    default_outputs = _MLSERVER_DEFAULT_OUTPUTS if is_mlserver else _DEFAULT_OUTPUTS
    outputs, binary_parts = [], []
    for name, parameters in (requested or default_outputs).items():
        datatype, array = _compute_output(
            name, probabilities, model.resolve_threshold(request_parameters.threshold)
        )
        output: OutputTensor = {"name": name, "datatype": datatype, "shape": list(array.shape)}
        is_binary = parameters.binary_data if parameters else None
        if request_parameters.binary_data_output if is_binary is None else is_binary:
            output["parameters"] = {"binary_data_size": array.nbytes}
            binary_parts.append(array.tobytes())
        else:
            output["data"] = array.ravel().tolist()
        if is_mlserver:
            output["shape"] = [len(array), array.size // len(array)]
            output.setdefault("parameters", {})["content_type"] = "np"
        outputs.append(output)

    content: InferResponse = {
        "model_name": model.name,
        "model_version": model.version,
        "parameters": {
            "imputed": ";".join(imputed),
            "warnings": " ".join(warning.message for warning in warnings),
        },
        "outputs": outputs,
    }
    if request.id is not None:
        content["id"] = request.id
    if not binary_parts:
        return JsonResponse(content)
    header = msgspec.json.encode(content)
    return Response(
        b"".join([header, *binary_parts]),
        headers={HEADER_LENGTH_HEADER: str(len(header))},
        media_type=BINARY_MEDIA_TYPE,
    )


def _is_mlserver_request(request: InferRequest) -> bool:
    """Return whether one of MLServer's codecs encoded the request, or its first input."""
    for parameters in request.parameters, request.inputs[0].parameters:
        if parameters and parameters.content_type in _MLSERVER_CONTENT_TYPES:
            return True
    return False


def _compute_output(
    name: OutputName, probabilities: FloatArray, threshold: float
) -> tuple[str, NDArray[np.int64 | np.float64]]:
    if name != "predict_proba":
        return "INT64", (probabilities > threshold).astype("<i8")
    both_classes = np.empty((len(probabilities), 2), "<f8")
    both_classes[:, 0], both_classes[:, 1] = 1 - probabilities, probabilities
    return "FP64", both_classes
