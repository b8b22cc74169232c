"""Tables as request bodies. All but short texts are read in a worker thread."""

import codecs
import io
from email.message import Message
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from logitserve.features.matrix import FeatureMatrix, IndexArray
from logitserve.model.logistic import LogisticModel
from logitserve.model.responses import EXPLANATION, ResultFormat
from logitserve.model.scores import BatchScores
from logitserve.server.batches import create_batch_response
from logitserve.server.context import get_context
from logitserve.server.query import ScoringQuery, TableQuery
from logitserve.server.responses import JSON_MEDIA_TYPE, negotiate_media_type
from logitserve.tables.options import DELIMITERS_BY_FORMAT, MEDIA_TYPES, TableFormat, TableOptions
lazy from logitserve.tables.reader import TableReader, open_table
lazy from logitserve.tables.scoring import write_scored_table
lazy from logitserve.tables.table import Table

_FORMATS_BY_MEDIA_TYPE = {media_type: name for name, media_type in MEDIA_TYPES.items()}
_RESPONSE_MEDIA_TYPES = (*MEDIA_TYPES.values(), JSON_MEDIA_TYPE)
_MAX_UNPACKED_RATIO = 4
_MAX_INLINE_BYTES = 2**14
_MAX_INLINE_ROW_COUNT = 500
_MAX_HEADER_LENGTH = 2000
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def open_upload(
    request: Request, model: LogisticModel, body: bytes, query: TableQuery
) -> TableReader:
    """Open a request body as a table of the model's features, within the service's limits."""
    context = get_context(request)
    content_type = request.headers.get("content-type", "")
    return open_table(
        body,
        model.spec,
        _get_table_options(query, "" if body.startswith(_BYTE_ORDER_MARKS) else content_type),
        feature_parser=model.feature_parser,
        max_unpacked_bytes=_MAX_UNPACKED_RATIO * context.settings.max_body_bytes,
        max_row_count=context.get_max_row_count(model),
    )


async def create_table_response(
    request: Request, body: bytes, query: ScoringQuery, result_format: ResultFormat[Any]
) -> Response:
    """Score an uploaded table, and return it with added columns or as a JSON batch."""
    context = get_context(request)
    budget, model = context.memory_budget, context.registry.get_model(query.model, query.version)
    threshold = model.resolve_threshold(query.threshold)
    media_type = negotiate_media_type(request.headers.get("accept", ""), _RESPONSE_MEDIA_TYPES)

    def parse_table() -> tuple[FeatureMatrix, IndexArray, dict[str, str]]:
        reader = open_upload(request, model, body, query)
        parsed = [(batch.row_numbers, matrix) for batch, matrix in reader.iter_parsed_batches()]
        row_numbers, matrices = zip(*parsed, strict=True)
        headers = _create_headers(model, reader)
        return FeatureMatrix.concatenate(matrices), np.concatenate(row_numbers), headers

    def score_table(table_format: TableFormat) -> Response:
        reader = open_upload(request, model, body, query)
        file, warned_row_counts = io.BytesIO(), list[int]()

        def record_scores(scores: BatchScores) -> None:
            context.metrics.record_batch(model, scores)
            warned_row_counts.append(int(scores.warned_mask.sum()))

        mirrors_upload = query.dialect == "upload" and table_format == "csv"
        delimiter, decimal_mark = _get_dialect(reader.table) if mirrors_upload else (None, ".")
        write_scored_table(
            file,
            table_format,
            model,
            reader,
            threshold,
            record_scores,
            delimiter=delimiter,
            decimal_mark=decimal_mark,
        )
        headers = _create_headers(model, reader)
        headers["rows-with-warnings"] = str(sum(warned_row_counts))
        content = file.getvalue()
        if delimiter == "\t":
            # Excel splits a .csv file at tabs only if it is UTF-16.
            content = content.decode().encode("utf-16")
            headers["content-type"] = f"{media_type}; charset=utf-16"
        elif mirrors_upload:
            content = codecs.BOM_UTF8 + content
        return Response(content, headers=headers, media_type=media_type)

    if result_format is not EXPLANATION and (
        table_format := _FORMATS_BY_MEDIA_TYPE.get(media_type)
    ):
        if table_format in DELIMITERS_BY_FORMAT and _is_short_text(body):
            return score_table(table_format)
        response = await budget.run_job(request.scope, score_table, table_format)
        budget.charge(request.scope, len(response.body))
        return response
    matrix, row_numbers, headers = await budget.run_job(request.scope, parse_table)
    response = create_batch_response(request, model, matrix, threshold, result_format, row_numbers)
    response.headers.update(headers)
    return response


def create_notice_headers(table: Table) -> dict[str, str]:
    """Return the `Table-Notices` header, if `table` has notices after its last batch."""
    value = ""
    for notice in table.notices:
        if len(value) + len(encoded := quote(notice, " :;()")) < _MAX_HEADER_LENGTH:
            value += f",{encoded}"
    return {"table-notices": value[1:]} if value else {}


def _is_short_text(body: bytes) -> bool:
    """Whether a table is scored too quickly to block other requests. Text cannot expand."""
    return (
        len(body) <= _MAX_INLINE_BYTES
        and b"\0" not in body
        and body.count(b"\n") <= _MAX_INLINE_ROW_COUNT
    )


@lru_cache(maxsize=16)
def _get_table_options(query: TableQuery, content_type: str) -> TableOptions:
    options = query.model_dump(include=set(TableQuery.model_fields), exclude_none=True)
    message = Message()
    message["content-type"] = content_type
    options.setdefault("charset", message.get_content_charset() or None)
    return TableOptions(**options)


def _get_dialect(table: Table) -> tuple[str, str]:
    """Return the delimiter and the decimal mark of the spreadsheet that wrote `table`."""
    delimiter = table.delimiter if table.delimiter in (";", "\t") else ","
    has_comma = table.decimal_mark == "," or (delimiter == ";" and table.decimal_mark != ".")
    return delimiter or ",", "," if has_comma else "."


def _create_headers(model: LogisticModel, reader: TableReader) -> dict[str, str]:
    unused = ",".join(quote(name[:60], " ") for name in reader.unused_columns)
    return {
        "model-version": model.version,
        "unused-columns": unused[:_MAX_HEADER_LENGTH].strip(),
        **create_notice_headers(reader.table),
    }
