"""Building requests, recording their responses, and writing both."""

import gzip
import json
from typing import Any

import httpx

from scripts.record_release.constants import FIXTURES, Json
from tests.released.replay import send_request

RECORDED_HEADERS = ("model-version", "unused-columns", "rows-with-warnings")
JSON_HEADERS = {"content-type": "application/json"}
CSV_HEADERS = {"content-type": "text/csv"}


def build_request(method: str, url: str, body: Any = None, headers: Json | None = None) -> Json:
    """A `body` of type str is sent verbatim. A header whose value is None is removed."""
    if body is None:
        return {"method": method, "url": url, "headers": headers or {}}
    content = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
    headers = JSON_HEADERS | (headers or {})
    return {"method": method, "url": url, "headers": headers, "content": content}


def build_get(url: str, headers: Json | None = None) -> Json:
    return build_request("GET", url, None, headers)


def build_post(url: str, body: Any, headers: Json | None = None) -> Json:
    return build_request("POST", url, body, headers)


def build_tensor(data: list[Any], shape: list[int], name: str = "x", kind: str = "FP64") -> Json:
    return {"name": name, "datatype": kind, "shape": shape, "data": data}


def record_exchange(client: httpx.Client, request: Json) -> Json:
    response = send_request(client, request)
    exchange = {"request": request, "status": response.status_code}
    if response.is_error:
        if "detail" in (body := response.json()):  # V2 errors have only a message
            exchange["errors"] = [[error["type"], error["loc"]] for error in body["detail"]]
        return exchange
    if headers := {
        key: response.headers[key] for key in RECORDED_HEADERS if key in response.headers
    }:
        exchange["headers"] = headers
    if "csv" in response.headers.get("content-type", ""):
        exchange["csv"] = response.content.decode()
    elif response.content:
        exchange["json"] = response.json()
    return exchange


def record_exchanges(client: httpx.Client, requests: Json, expect_error: bool = False) -> Json:
    exchanges = {name: record_exchange(client, request) for name, request in requests.items()}
    unexpected = {
        name: (exchange["status"], exchange.get("errors"))
        for name, exchange in exchanges.items()
        if (exchange["status"] >= 400) != expect_error or exchange["status"] >= 500
    }
    if unexpected:
        raise RuntimeError(f"unexpected statuses with {expect_error=}: {unexpected}")
    return exchanges


def write_gzip(name: str, text: str) -> None:
    (FIXTURES / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def write_exchanges(name: str, exchanges: Json) -> None:
    write_gzip(f"{name}.json.gz", json.dumps(exchanges, ensure_ascii=False, separators=(",", ":")))
