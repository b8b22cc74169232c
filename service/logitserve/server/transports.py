"""Transport wrappers that change how uvicorn's responses are written to the socket."""

import asyncio
import contextvars
from typing import Any

import httptools

MAX_BUFFERED_BYTES = 16 * 1024
MAX_COPIED_BYTES = 64 * 1024  # above this, a copy costs more than a system call
CHUNKED_HEADER = b"\r\ntransfer-encoding: chunked\r\n"


class CoalescingTransport:
    """Sends small writes together, after the other requests that are ready have been handled.

    A response then takes one system call. Consecutive requests also run without a system call
    between them, which would evict their code and data from the processor's caches.

    Methods that are not defined here are those of the wrapped transport.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._loop = loop
        self._context = contextvars.Context()  # so that no context is copied for each write
        self._buffer = b""
        self._written_byte_count = 0
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        """Buffer `data`. A large buffer is sent at once, so that flow control sees it."""
        if len(data) > MAX_COPIED_BYTES:
            self.flush()
        if not self._buffer:
            self._loop.call_soon(self.flush, context=self._context)
        self._buffer += data
        if len(self._buffer) > MAX_BUFFERED_BYTES:
            self.flush()

    def close(self) -> None:
        """Close the connection after all written data has been sent."""
        self.flush()
        self._transport.close()

    def flush(self) -> None:
        """Send the buffered data, if any."""
        data, self._buffer = self._buffer, b""
        # uvicorn reports a disconnect only to the last pipelined request, so others still write.
        if data and not self.is_closing():
            self._written_byte_count += len(data)
            self._transport.write(data)

    def get_sent_byte_count(self) -> int:
        """Return the number of bytes that the operating system has accepted."""
        return self._written_byte_count - self._transport.get_write_buffer_size()


class DechunkingTransport:
    """Removes the chunked encoding, which HTTP/1.0 lacks, from one response.

    The end of the connection then delimits the body. Methods that are not defined here are
    those of the wrapped transport.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._is_head_written = False
        self._parser: httptools.HttpResponseParser | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        """Write a part of the response. The head must come in a single call."""
        if self._parser is not None:
            self._parser.feed_data(data)
            return
        if not self._is_head_written:
            if data.startswith(b"HTTP/1.1 1"):  # HTTP/1.0 has no interim responses either
                return
            self._is_head_written = True
            if CHUNKED_HEADER in data:
                self._parser = httptools.HttpResponseParser(self)
                self._parser.feed_data(data)
                data = data.replace(CHUNKED_HEADER, b"\r\n")
        self._transport.write(data)

    def on_body(self, body: bytes) -> None:
        """Write the decoded content of a chunk. The parser calls this."""
        self._transport.write(body)
