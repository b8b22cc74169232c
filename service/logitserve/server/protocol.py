"""uvicorn's HTTP/1.1 protocol, with limits on slow clients and support for unusual ones."""

import asyncio
import socket
import sys
from contextlib import suppress
from enum import Enum, auto
from http import HTTPStatus
from typing import Any, cast, override

import httptools
import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from logitserve.server.body import BODY_RECEIVED_KEY
from logitserve.server.transports import CoalescingTransport, DechunkingTransport

MAX_HEADER_BYTES = 256 * 1024
MAX_UNSENT_KERNEL_BYTES = 64 * 1024
# Portable builds of Python for Linux lack this constant, although the kernel has the option.
TCP_NOTSENT_LOWAT = 25 if sys.platform == "linux" else getattr(socket, "TCP_NOTSENT_LOWAT", None)


class ConnectionState(Enum):
    """What a connection is waiting for."""

    IDLE = auto()
    READING_HEADERS = auto()
    READING_BODY = auto()
    PROCESSING = auto()
    WRITING = auto()


class HttpProtocol(HttpToolsProtocol):
    """An HTTP connection. Pass `partial(HttpProtocol, seconds)` as uvicorn's `http` option.

    One periodic timer per connection enforces all timeouts, including uvicorn's
    `timeout_keep_alive`. Protocol upgrades, WebSocket included, are declined.

    Args:
        client_timeout_seconds: The time in which a client must send a request's headers, and the
            longest that it may stop reading a response. The application limits body reads.
        uvicorn_arguments: The arguments that uvicorn passes to its protocol class.
    """

    def __init__(self, client_timeout_seconds: float, **uvicorn_arguments: Any) -> None:
        super().__init__(**uvicorn_arguments)
        self._client_timeout_seconds = client_timeout_seconds
        self._check_interval_seconds = min(1.0, client_timeout_seconds / 4)
        self._parser_state = ConnectionState.IDLE
        self._header_byte_count = 0
        self._request_count = 0
        self._response_count = 0
        self._is_upgrade_request = False
        self._is_eof_received = False
        self._last_progress = (ConnectionState.IDLE, 0)
        self._stalled_seconds = 0.0

    @override
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        # Otherwise the kernel buffers megabytes, which hides the progress of a slow reader.
        if TCP_NOTSENT_LOWAT is not None:
            with suppress(OSError):  # a Unix socket has no TCP options
                transport.get_extra_info("socket").setsockopt(
                    socket.IPPROTO_TCP, TCP_NOTSENT_LOWAT, MAX_UNSENT_KERNEL_BYTES
                )
        self._writer = CoalescingTransport(transport, self.loop)
        super().connection_made(cast(asyncio.Transport, self._writer))
        self._timer = self.loop.call_later(self._check_interval_seconds, self._check_timeouts)

    @override
    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    @override
    def eof_received(self) -> bool:  # type: ignore[override]
        """Keep a half-closed connection open if a complete request awaits its response."""
        self._is_eof_received = True
        is_truncated = self._parser_state is ConnectionState.READING_BODY
        return self._request_count - is_truncated > self._response_count

    @override
    def data_received(self, data: bytes | memoryview) -> None:
        # The end of the headers and any body bytes reset the count, so it limits trailers too.
        allowed_byte_count = MAX_HEADER_BYTES - self._header_byte_count
        self._header_byte_count += len(data)
        if len(data) <= allowed_byte_count:
            self._parse_data(data)
            return
        self._parse_data(data[:allowed_byte_count])
        if self._header_byte_count:
            message = f"the request's headers exceed {MAX_HEADER_BYTES} bytes"
            self._send_error(HTTPStatus.BAD_REQUEST, message, "too_large")
        else:
            self.data_received(data[allowed_byte_count:])

    @override
    def on_message_begin(self) -> None:
        self._parser_state = ConnectionState.READING_HEADERS
        super().on_message_begin()

    @override
    def on_headers_complete(self) -> None:
        self._header_byte_count = 0
        self._is_upgrade_request = self.parser.should_upgrade()
        if self._is_upgrade_request:
            return
        super().on_headers_complete()
        self._parser_state = ConnectionState.READING_BODY
        self._request_count += 1
        if self.scope["http_version"] == "1.0":
            self.cycle.transport = cast(asyncio.Transport, DechunkingTransport(self.transport))

    @override
    def on_body(self, body: bytes) -> None:
        self._header_byte_count = 0
        super().on_body(body)

    @override
    def on_message_complete(self) -> None:
        self._parser_state = ConnectionState.IDLE
        if not self._is_upgrade_request:
            self.scope[BODY_RECEIVED_KEY] = True  # type: ignore[literal-required]
            super().on_message_complete()

    @override
    def on_response_complete(self) -> None:
        self._response_count += 1
        if len(self.tasks) == 1:  # no other request is ready, so waiting would only add latency
            self._writer.flush()
        if self._is_eof_received and self._response_count == self._request_count:
            self.transport.close()
        if self.pipeline or self.flow.read_paused:
            super().on_response_complete()
        else:  # uvicorn would only count the request and start a keep-alive timer
            self.server_state.total_requests += 1

    @override
    def timeout_keep_alive_handler(self) -> None:
        """Ignore uvicorn's keep-alive timer, which the periodic timer replaces."""

    def _parse_data(self, data: bytes | memoryview) -> None:
        while data and not self._writer.is_closing():
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as upgrade:
                data = self._decline_upgrade() + data[upgrade.args[0] :]
            except httptools.HttpParserError:
                self._send_error(HTTPStatus.BAD_REQUEST, "the request is not valid HTTP", "http")

    def _decline_upgrade(self) -> bytes:
        """Reset the parser, and return the request's head without `Upgrade` to be parsed again.

        Java's client offers h2c in each request, and httptools skips the body after an offer.
        """
        method, version = self.parser.get_method(), self.parser.get_http_version()
        if method == b"CONNECT":
            self._send_error(HTTPStatus.BAD_REQUEST, "CONNECT is not supported", "http")
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
        request_line = b"%b %b HTTP/%b" % (method, self.url, version.encode())
        return _encode_head(request_line, [item for item in self.headers if item[0] != b"upgrade"])

    def _get_progress(self) -> tuple[ConnectionState, int]:
        """Return the state, and a counter whose change restarts the state's timeout."""
        if self.transport.get_write_buffer_size():
            return ConnectionState.WRITING, self._writer.get_sent_byte_count()
        if self._response_count < self._request_count:
            return ConnectionState.PROCESSING, self._request_count
        return self._parser_state, self._request_count

    def _check_timeouts(self) -> None:
        self._timer = self.loop.call_later(self._check_interval_seconds, self._check_timeouts)
        progress = self._get_progress()
        if progress != self._last_progress:
            self._last_progress, self._stalled_seconds = progress, 0.0
            return
        self._stalled_seconds += self._check_interval_seconds
        is_timed_out = self._stalled_seconds >= self._client_timeout_seconds
        match progress[0]:
            case ConnectionState.IDLE if self._stalled_seconds >= self.timeout_keep_alive:
                self.transport.close()
            case ConnectionState.READING_HEADERS if is_timed_out:
                message = "the request took too long to arrive"
                self._send_error(HTTPStatus.REQUEST_TIMEOUT, message, "timeout")
            case ConnectionState.READING_BODY if is_timed_out:  # the response was already sent
                self.transport.close()
            case ConnectionState.WRITING if is_timed_out:
                self.transport.abort()

    def _send_error(self, status: HTTPStatus, message: str, code: str) -> None:
        body = msgspec.json.encode({"detail": [{"loc": [], "msg": message, "type": code}]})
        headers = [
            *self.server_state.default_headers,
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(body)),
            (b"connection", b"close"),
        ]
        status_line = f"HTTP/1.1 {status.value} {status.phrase}".encode()
        self.transport.write(_encode_head(status_line, headers) + body)
        self.transport.close()


def _encode_head(start_line: bytes, headers: list[tuple[bytes, bytes]]) -> bytes:
    return b"\r\n".join([start_line, *map(b": ".join, headers), b"", b""])
