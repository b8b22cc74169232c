"""A table as the body of `POST /cases`."""

from pydantic import Field
from starlette.requests import Request

from logitserve.exceptions import UnsupportedMediaTypeError
from logitserve.server.body import is_table, read_body
from logitserve.server.case_executor import CaseExecutor
from logitserve.server.context import get_context
from logitserve.server.query import TableQuery
from logitserve.server.uploads import open_upload
from logitserve.storage.import_summary import ImportSummary
from logitserve.tables.options import DateOrder
lazy from logitserve.storage.case_import import (
    CaseTable,
    ImportOptions,
    read_case_table,
    store_case_table,
)
lazy from logitserve.tables.reader import TableReader

# A cross-site request can have these content types, so they must not modify the case log.
_CROSS_SITE_MEDIA_TYPES = frozenset(
    {"", "text/plain", "application/x-www-form-urlencoded", "multipart/form-data"}
)
_MEDIA_TYPE_ADVICE = (
    "send a case with `Content-Type: application/json`, or the bytes of a table with "
    "`Content-Type: text/csv` or `application/octet-stream`"
)
# The approximate memory of a scored case, for each of its features.
_BYTES_PER_VALUE = 300


class NewCaseQuery(TableQuery):
    """The parameters of `POST /cases`. All but `model` apply to tables."""

    model: str | None = Field(None, description="The model, if the body does not name it")
    timezone: str | None = Field(
        None, description="The IANA zone of a table's times without an offset; by default UTC"
    )
    date_order: DateOrder | None = Field(
        None, description="The order of day and month in a table, if it is ambiguous"
    )


def has_table_body(request: Request) -> bool:
    """Whether the content type is not JSON's. Raises for one that a cross-site form can send."""
    media_type = request.headers.get("content-type", "").lower().partition(";")[0].strip()
    if media_type in _CROSS_SITE_MEDIA_TYPES or "," in media_type:
        raise _create_media_type_error()
    return "json" not in media_type


async def import_upload(
    request: Request, query: NewCaseQuery, executor: CaseExecutor
) -> ImportSummary:
    """Import the request's body, under the limits of a table that is uploaded for scoring."""
    context, body = get_context(request), await read_body(request)
    if not is_table(request, body):
        raise _create_media_type_error()
    model = context.registry.get_model(query.model)

    def open_reader(ignore: tuple[str, ...]) -> TableReader:
        return open_upload(request, model, body, query.model_copy(update={"ignore": ignore}))

    def read_table() -> CaseTable:
        options = ImportOptions(query.timezone, query.date_order, query.ignore)
        return read_case_table(model, open_reader, options)

    table = await context.memory_budget.run_job(request.scope, read_table)
    value_count = len(table.cases) * len(model.feature_names)
    context.memory_budget.charge(request.scope, value_count * _BYTES_PER_VALUE)
    return await executor.run_scan(lambda repository: store_case_table(repository, table))


def _create_media_type_error() -> UnsupportedMediaTypeError:
    return UnsupportedMediaTypeError(_MEDIA_TYPE_ADVICE, "content_type", ("header",))
