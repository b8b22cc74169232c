"""Receiving a request body within the limits of size, time and memory."""

import asyncio
import codecs
import io
import zlib

import numpy as np
from starlette.requests import Request
from starlette.types import Message

from logitserve.exceptions import (
    InputValidationError,
    LimitExceededError,
    RequestTimeoutError,
    UnsupportedMediaTypeError,
)
from logitserve.server.context import get_context

# `HttpProtocol` adds this key to a request's scope when the whole body is in memory.
BODY_RECEIVED_KEY = "logitserve.body_received"

LARGE_BODY_BYTES = 2**18
MIN_UPLOAD_BYTES_PER_SECOND = 8 * 2**10

_MAX_INLINE_OBJECT_COUNT = 3000
_MIN_VECTORIZED_BYTES = 4096
_MAX_GZIP_MEMBER_COUNT = 10_000
_GZIP_BLOCK_BYTES = 2**14
_GZIP_WINDOW_BITS = 16 + zlib.MAX_WBITS


async def read_body(request: Request) -> bytes:
    """Return the body, decompressed if it is gzip.

    A large body counts twice against the memory budget: once for itself, and once for the values
    that are parsed from it.
    """
    scope, context = request.scope, get_context(request)
    max_size, budget = context.settings.max_body_bytes, context.memory_budget
    headers = dict(scope["headers"])
    declared_size = int(headers.get(b"content-length", 0))
    if declared_size > max_size:
        raise _create_size_error(max_size)
    encoding = headers.get(b"content-encoding", b"identity").lower()
    if encoding not in (b"identity", b"gzip", b"x-gzip"):
        raise UnsupportedMediaTypeError(
            "Content-Encoding must be gzip, or absent", "content_encoding", ("header",)
        )
    if declared_size > LARGE_BODY_BYTES:
        budget.reserve(scope, 2 * declared_size)

    chunks, size, has_more = [], 0, True
    # A timer takes as long as scoring does, and a body that has already arrived needs none.
    deadline = None if BODY_RECEIVED_KEY in scope else _Deadline(context.settings.client_timeout)
    while has_more:
        message = await (deadline.receive(request) if deadline else request.receive())
        if message["type"] != "http.request":
            raise RequestTimeoutError("the body was cut off", "body_cut_off", ("body",))
        chunk, has_more = message.get("body", b""), message.get("more_body", False)
        chunks.append(chunk)
        size += len(chunk)
        if size > max_size:
            raise _create_size_error(max_size)
        if size > LARGE_BODY_BYTES and not declared_size:
            budget.reserve(scope, 2 * len(chunk))

    body = b"".join(chunks)
    if encoding != b"identity":
        body = await budget.run_job(scope, _decompress_gzip, body, max_size)
        budget.reserve(scope, 2 * len(body))
    return body


def is_slow_to_parse(body: bytes) -> bool:
    """Whether a JSON body should be parsed in a thread, so as not to block other requests."""
    # Nearly empty records make even a small body slow. The shortest, `{},`, has three bytes.
    return len(body) > 3 * _MAX_INLINE_OBJECT_COUNT and (
        len(body) > LARGE_BODY_BYTES or count_bytes(body, b"{") > _MAX_INLINE_OBJECT_COUNT
    )


def count_bytes(body: bytes, characters: bytes) -> int:
    """Count the occurrences of any of `characters`. NumPy is ten times as fast on a long body."""
    if len(body) < _MIN_VECTORIZED_BYTES and len(characters) == 1:
        return body.count(characters)
    array = np.frombuffer(body, np.uint8)
    return sum(int(np.count_nonzero(array == character)) for character in characters)


def is_table(request: Request, body: bytes) -> bool:
    """Whether the body is a table and not JSON. curl labels both as a form by default."""
    content_type = request.headers.get("content-type", "").lower()
    if content_type.startswith("multipart/"):
        raise UnsupportedMediaTypeError(
            "send the file itself as the body, as curl --data-binary @FILE does",
            "multipart",
            ("body",),
        )
    first_byte = body[:1024].removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    return (
        "json" not in content_type
        and first_byte not in (b"{", b"[")
        and (bool(first_byte) or "csv" in content_type)
    )


class _Deadline:
    """Lets a client pause, or fall behind `MIN_UPLOAD_BYTES_PER_SECOND`, for `timeout_seconds`."""

    def __init__(self, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._loop = asyncio.get_running_loop()
        self._time = self._loop.time() + timeout_seconds

    async def receive(self, request: Request) -> Message:
        try:
            async with asyncio.timeout_at(self._time):
                message = await request.receive()
        except TimeoutError:
            raise RequestTimeoutError("the request took too long to arrive", "timeout") from None
        extended = self._time + len(message.get("body", b"")) / MIN_UPLOAD_BYTES_PER_SECOND
        self._time = min(extended, self._loop.time() + self._timeout_seconds)
        return message


def _decompress_gzip(body: bytes, max_size: int) -> bytes:
    """The gzip module parses headers and padding in Python, which can take seconds per megabyte."""
    source, content = io.BytesIO(body), io.BytesIO()
    decompressor, member_count = zlib.decompressobj(_GZIP_WINDOW_BITS), 1
    try:
        while block := decompressor.unused_data or source.read(_GZIP_BLOCK_BYTES):
            if decompressor.eof:
                block = block.lstrip(b"\0")  # zeros may follow a member
                while not block and (padding := source.read(_GZIP_BLOCK_BYTES)):
                    block = padding.lstrip(b"\0")
                if not block:
                    break
                if (member_count := member_count + 1) > _MAX_GZIP_MEMBER_COUNT:
                    message = f"a gzip body may have {_MAX_GZIP_MEMBER_COUNT:,} members"
                    raise LimitExceededError(message, "too_large", ("body",))
                decompressor = zlib.decompressobj(_GZIP_WINDOW_BITS)
            content.write(decompressor.decompress(block, max_size + 1 - content.tell()))
            if content.tell() > max_size:
                raise _create_size_error(max_size)
        if body and not decompressor.eof:
            raise zlib.error("it is truncated")
    except zlib.error as error:
        raise InputValidationError(
            f"the body is not valid gzip: {error}", "content_encoding", ("body",)
        ) from None
    return content.getvalue()


def _create_size_error(limit: int) -> LimitExceededError:
    return LimitExceededError(
        f"the body is over the limit of {limit:,} bytes", "too_large", ("body",)
    )
