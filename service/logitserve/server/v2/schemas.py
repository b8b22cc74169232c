"""The JSON of inference requests and responses."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta, Struct

HEADER_LENGTH_HEADER = "inference-header-content-length"
BINARY_MEDIA_TYPE = "application/octet-stream"

type Size = Annotated[int, Meta(ge=0, le=2**63 - 1)]
type Dimension = Annotated[int, Meta(ge=-1, le=2**63 - 1)]
# `output-0` is KServe's name for `predict`.
type OutputName = Literal["predict", "predict_proba", "output-0"]
type Datatype = Literal[
    "BOOL", "BYTES", "BF16", "FP16", "FP32", "FP64",
    "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64",
]  # fmt: skip


class InferParameters(Struct, frozen=True):
    """The supported parameters of a request or a tensor. Those of other servers are ignored."""

    binary_data_size: Size | None = None
    binary_data: bool | None = None
    binary_data_output: bool = False
    content_type: str | None = None
    classification: Literal[0] = 0
    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None


class InputTensor(Struct):
    """Its values are in `data`, flat or nested, or in `binary_data_size` bytes after the JSON."""

    name: str
    shape: Annotated[list[Dimension], Meta(max_length=2)]
    datatype: Datatype
    parameters: InferParameters | None = None
    data: list[Any] | None = None


class RequestedOutput(Struct):
    """An output to return."""

    name: OutputName
    parameters: InferParameters | None = None


class InferRequest(Struct):
    """One tensor of shape `[rows, fields]`, or one named tensor of shape `[rows]` per field."""

    inputs: Annotated[list[InputTensor], Meta(min_length=1, max_length=10_000)]
    id: str | None = None
    parameters: InferParameters | None = None
    outputs: Annotated[list[RequestedOutput], Meta(max_length=3)] | None = None


class NumericInputTensor(InputTensor):
    """A tensor whose `data`, if any, is a flat list of numbers."""

    data: list[float] | None = None


class NumericInferRequest(InferRequest):
    """The usual request, which is decoded and validated in one pass."""

    inputs: Annotated[list[NumericInputTensor], Meta(min_length=1, max_length=10_000)]  # type: ignore[assignment]


class TensorMetadata(TypedDict):
    """A tensor's name and type. In `shape`, -1 stands for any size."""

    name: str
    datatype: str
    shape: list[int]


class OutputTensor(TensorMetadata):
    """Its values are in `data`, or in `binary_data_size` bytes after the JSON."""

    data: NotRequired[list[float]]
    parameters: NotRequired[dict[str, int | str]]


class InferDiagnostics(TypedDict):
    """The fields that any row lacks, joined by `;`, and the warnings of all rows."""

    imputed: str
    warnings: str


class InferResponse(TypedDict):
    """The outputs. `id` is present if the request has one."""

    model_name: str
    model_version: str
    id: NotRequired[str]
    parameters: InferDiagnostics
    outputs: list[OutputTensor]
