"""The HTTP protocol, on a uvicorn server that listens on loopback."""

import asyncio
import json
import socket
import threading
import time
from contextlib import contextmanager
from functools import partial

import pytest
import uvicorn

from logitserve.server.protocol import MAX_HEADER_BYTES, HttpProtocol

pytestmark = pytest.mark.process

TIMEOUT_SECONDS = 0.4
LARGE_BODY_BYTES = 16 * 2**20
POST_HEAD = b"POST / HTTP/1.1\r\nhost: x\r\ncontent-length: 5\r\n"
POST = POST_HEAD + b"\r\nhello"
LAST_POST = POST_HEAD + b"connection: close\r\n\r\nhello"
H2C_OFFER = b"connection: Upgrade, HTTP2-Settings\r\nupgrade: h2c\r\nhttp2-settings: AAA\r\n"
GET_LARGE = b"GET /large HTTP/1.1\r\nhost: x\r\nconnection: close\r\n\r\n"


async def echo_app(scope, receive, send):
    path, body = scope["path"], b""
    while path != "/unread":
        message = await receive()
        body += message.get("body", b"")
        if not message.get("more_body"):
            break
    if path == "/slow":
        await asyncio.sleep(2 * TIMEOUT_SECONDS)
    if path == "/large":
        body = bytes(LARGE_BODY_BYTES)
    headers = [] if path == "/stream" else [(b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    for _ in range(1000 if path == "/stream" else 0):
        await send({"type": "http.response.body", "body": b"row\r\n", "more_body": True})
    await send({"type": "http.response.body", "body": body})


def wait_until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def start_server(**options):
    config = uvicorn.Config(
        echo_app,
        host="127.0.0.1",
        port=0,
        http=partial(HttpProtocol, TIMEOUT_SECONDS),
        ws="none",
        lifespan="off",
        log_config=None,
        timeout_graceful_shutdown=1,
        **options,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        wait_until(lambda: server.started and server.server_state.default_headers)
        yield server
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def open_connection(server):
    with socket.socket() as connection:
        connection.settimeout(5)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**15)
        connection.connect(server.servers[0].sockets[0].getsockname())
        yield connection


def read_until_closed(connection):
    return b"".join(iter(lambda: connection.recv(2**20), b""))


def build_request(header_bytes):
    head = POST_HEAD + b"connection: close\r\nx-padding: "
    return head.ljust(header_bytes - 4, b"a") + b"\r\n\r\n"


@pytest.fixture(scope="module")
def server():
    with start_server(timeout_keep_alive=60) as server:
        yield server


@pytest.fixture
def connection(server):
    with open_connection(server) as connection:
        yield connection


@pytest.mark.parametrize("earlier_request", [b"", POST], ids=["first", "second"])
def test_incomplete_headers_get_408(connection, earlier_request):
    connection.sendall(earlier_request + POST_HEAD)
    response = read_until_closed(connection).partition(b"HTTP/1.1 408 ")[2]
    head, _, body = response.partition(b"\r\n\r\n")
    assert b"\r\ndate: " in head
    assert json.loads(body)["detail"][0]["type"] == "timeout"


def test_headers_at_the_size_limit_are_accepted(connection):
    connection.sendall(build_request(MAX_HEADER_BYTES) + b"hello")
    assert read_until_closed(connection).startswith(b"HTTP/1.1 200")


def test_headers_over_the_size_limit_get_400(connection):
    connection.sendall(build_request(MAX_HEADER_BYTES + 1))
    assert read_until_closed(connection).startswith(b"HTTP/1.1 400")


def test_body_does_not_count_toward_the_header_limit(connection):
    body = bytes(4 * MAX_HEADER_BYTES)
    connection.sendall(b"POST / HTTP/1.0\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body))
    assert read_until_closed(connection).endswith(body)


def test_client_that_stops_reading_is_disconnected(server, connection):
    connection.sendall(GET_LARGE)
    connection.recv(1)
    wait_until(lambda: not server.server_state.connections)


def test_client_that_reads_slowly_gets_the_whole_response(connection):
    connection.sendall(GET_LARGE)
    response = b""
    for _ in range(50):
        response += connection.recv(2**15)
        time.sleep(TIMEOUT_SECONDS / 20)
    response += read_until_closed(connection)
    assert len(response.partition(b"\r\n\r\n")[2]) == LARGE_BODY_BYTES


def test_half_closed_client_gets_its_responses(connection):
    connection.sendall(POST + POST.replace(b"/", b"/slow", 1))
    connection.shutdown(socket.SHUT_WR)
    assert read_until_closed(connection).count(b"hello") == 2


def test_half_close_within_a_body_closes_the_connection(connection):
    connection.sendall(POST[:-1])
    connection.shutdown(socket.SHUT_WR)
    assert read_until_closed(connection) == b""


@pytest.mark.parametrize(
    "framed_body",
    [
        b"content-length: 5\r\n\r\nhello",
        b"transfer-encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
    ],
    ids=["content-length", "chunked"],
)
def test_h2c_offer_is_served_as_http_1_1(connection, framed_body):
    request = b"POST / HTTP/1.1\r\nhost: x\r\n" + H2C_OFFER + framed_body
    connection.sendall(request * 2 + LAST_POST)
    assert read_until_closed(connection).count(b"hello") == 3


def test_streamed_response_to_http_1_0_is_not_chunked(connection):
    connection.sendall(b"GET /stream HTTP/1.0\r\n\r\n")
    head, _, body = read_until_closed(connection).partition(b"\r\n\r\n")
    assert b"transfer-encoding" not in head
    assert body == b"row\r\n" * 1000


def test_pipelined_requests_are_answered_in_order(connection):
    connection.sendall(b"".join(POST_HEAD + b"\r\nbody%d" % index for index in range(3)))
    connection.sendall(LAST_POST)
    responses = read_until_closed(connection).split(b"HTTP/1.1 200")[1:]
    assert [response[-5:] for response in responses] == [b"body0", b"body1", b"body2", b"hello"]


def test_response_without_a_body_is_flushed(connection):
    connection.sendall(b"HEAD / HTTP/1.1\r\nhost: x\r\n\r\n")
    assert connection.recv(1000).startswith(b"HTTP/1.1 200")


def test_expect_header_gets_100_continue(connection):
    connection.sendall(POST_HEAD + b"expect: 100-continue\r\n\r\n")
    assert connection.recv(1000).startswith(b"HTTP/1.1 100")


@pytest.mark.parametrize("data", [b"hello\r\n\r\n", b"CONNECT / HTTP/1.1\r\nhost: x\r\n\r\n"])
def test_invalid_request_gets_400(connection, data):
    connection.sendall(data)
    assert read_until_closed(connection).startswith(b"HTTP/1.1 400")


def test_idle_connection_outlasts_the_client_timeout(connection):
    connection.sendall(POST)
    time.sleep(2 * TIMEOUT_SECONDS)
    connection.sendall(LAST_POST)
    assert read_until_closed(connection).count(b"hello") == 2


def test_stalled_body_of_an_answered_request_closes_the_connection(connection):
    connection.sendall(POST.replace(b"/", b"/unread", 1)[:-1])
    assert read_until_closed(connection).count(b"HTTP/1.1 ") == 1


@pytest.mark.parametrize("data", [b"", POST], ids=["unused", "used"])
def test_idle_connection_is_closed_by_the_keep_alive_timeout(data):
    with start_server(timeout_keep_alive=1) as server, open_connection(server) as connection:
        connection.sendall(data)
        assert b" 408 " not in read_until_closed(connection)
