"""Query parameters. Each route declares its own as one model, and rejects any other."""

from functools import lru_cache
from typing import Annotated, Literal, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import PydanticCustomError
from starlette.datastructures import QueryParams
from starlette.requests import Request

from logitserve.exceptions import ErrorDetail, InputValidationError
from logitserve.features.number_formats import parse_number
from logitserve.server.json_body import describe_unknown_keys

THRESHOLD_RULE = "threshold must be a number from 0 to 1"


def is_probability(value: object) -> bool:
    return (type(value) is float or type(value) is int) and 0 <= value <= 1


def _parse_threshold(text: object) -> float | None:
    if not is_probability(threshold := parse_number(str(text))):
        raise PydanticCustomError("range", "it must be a number from 0 to 1")
    return threshold


def _validate_decimal_mark(text: object) -> object:
    if text not in (".", ","):
        raise PydanticCustomError("value_error", "it must be . or ,")
    return text


class Query(BaseModel):
    """No parameters. Subclasses add theirs."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class TableQuery(Query):
    """The options for reading an uploaded table."""

    charset: str | None = Field(default=None, description="If not UTF-8, UTF-16 or Windows-1252")
    decimal: Annotated[Literal[".", ","] | None, BeforeValidator(_validate_decimal_mark)] = Field(
        default=None, description="A table's decimal mark, if it is ambiguous"
    )
    sheet: str | None = Field(default=None, description="The sheet of a workbook")
    missing: tuple[str, ...] = Field(
        default=(), description="More tokens that mean missing in a table: TOKEN or COLUMN=TOKEN"
    )
    invalid: Literal["error", "missing"] | None = Field(
        default=None, description="Whether a table's unreadable cell is refused or imputed"
    )
    layout: Literal["training", "fields"] | None = Field(
        default=None, description="The column order of a table without a header, if ambiguous"
    )
    ignore: tuple[str, ...] = Field(default=(), description="Columns of a table not to read")


class EvaluationQuery(TableQuery):
    """The options for a table, and a threshold that replaces the model's."""

    threshold: Annotated[float | None, BeforeValidator(_parse_threshold)] = Field(
        default=None, ge=0, le=1, description="Class 1 requires a probability above it"
    )


class ScoringQuery(EvaluationQuery):
    """The parameters of the scoring routes."""

    model: str | None = Field(default=None, description="The model, if the body does not name it")
    version: str | None = Field(default=None, description="A stored version, not the active one")
    dialect: Literal["standard", "upload"] | None = Field(
        default=None,
        description="`upload` returns CSV with the table's delimiter and decimal mark, and a BOM",
    )


# The parameters that take several values. Each name means the same on every route.
_LIST_PARAMETERS = frozenset(
    key for key, field in ScoringQuery.model_fields.items() if get_origin(field.annotation) is tuple
)


@lru_cache(maxsize=64)
def parse_query[T: Query](query_type: type[T], query_string: bytes) -> T:
    """Validate a query string. A parameter may repeat only if its type is a tuple."""
    parameters, fields = QueryParams(query_string), query_type.model_fields
    if errors := describe_unknown_keys(parameters, fields, "query"):
        raise InputValidationError.from_details(errors)
    _check_duplicate_parameters(parameters)
    values = {
        key: parameters.getlist(key) if key in _LIST_PARAMETERS else parameters[key]
        for key in parameters
    }
    try:
        return query_type.model_validate(values)
    except ValidationError as error:
        raise InputValidationError.from_details(
            ErrorDetail(f"{item['loc'][0]}: {item['msg']}", item["type"], ("query", *item["loc"]))
            for item in error.errors()
        ) from None


def reject_query(request: Request) -> None:
    """Raise for any query parameter, on a route that takes none."""
    if query_string := request.scope["query_string"]:
        parse_query(Query, query_string)


async def reject_duplicate_parameters(request: Request) -> None:
    """A dependency of every FastAPI route, since FastAPI would use a parameter's last value."""
    _check_duplicate_parameters(request.query_params)


def _check_duplicate_parameters(parameters: QueryParams) -> None:
    for key, value in parameters.multi_items():
        if value != parameters[key] and key not in _LIST_PARAMETERS:
            raise InputValidationError(
                f"{key[:100]} is given twice; send one", "duplicate_key", ("query", key[:100])
            )
