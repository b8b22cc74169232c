"""A body that is too large, as sent or once expanded, is rejected within a second."""

import select
import socket
import time

from scripts.stress.oversized_bodies import (
    MEGABYTE,
    iter_gzip_bodies,
    iter_parquet_files,
    iter_workbooks,
)
from scripts.stress.report import ResultRow
from scripts.stress.server_monitor import MAX_LATENCY_SECONDS, monitor_server


def run_oversize_test() -> list[ResultRow]:
    """Send each body as the first request to a new server."""
    chunk = b"%x\r\n%b\r\n" % (len(MEGABYTE), MEGABYTE)
    rows = [
        _send_body("With `Content-Length`", [f"content-length: {200 * 10**6}"], [MEGABYTE] * 200),
        _send_body("Chunked", ["transfer-encoding: chunked"], [*[chunk] * 200, b"0\r\n\r\n"]),
    ]
    for kind, bodies, headers in (
        ("Workbook", iter_workbooks(), []),
        ("Parquet", iter_parquet_files(), []),
        ("gzip", iter_gzip_bodies(), ["content-encoding: gzip"]),
    ):
        rows += [
            _send_body(f"{kind}: {name}", [*headers, f"content-length: {len(body)}"], [body])
            for name, body in bodies
        ]
    return rows


def _send_body(name: str, headers: list[str], chunks: list[bytes]) -> ResultRow:
    """Use a plain socket, because httpx reads no response until it has sent the body."""
    head = "\r\n".join(["POST /predict HTTP/1.1", "host: localhost", *headers, "", ""])
    with (
        monitor_server() as monitor,
        socket.create_connection(("127.0.0.1", monitor.server.port), 60) as connection,
    ):
        start_time = time.monotonic()
        connection.sendall(head.encode())
        for chunk in chunks:
            if select.select([connection], [], [], 0)[0]:
                break
            connection.sendall(chunk)
        status = int(connection.recv(4096).split()[1])
        seconds = time.monotonic() - start_time
    cells = {
        "Body": name,
        "kB": f"{sum(map(len, chunks)) / 1000:,.1f}",
        "Status": status,
        "Seconds": f"{seconds:.2f}",
    }
    return monitor.create_row(cells, status in (413, 422) and seconds < MAX_LATENCY_SECONDS)
