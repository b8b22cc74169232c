"""The routes of the web page, its static files and the API reference."""

import base64
import hashlib
import re
import subprocess
import sys

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from logitserve.server.routes.pages import RESPONSE_HEADERS, ROUTES

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["", "/prefix"], ids=["root", "mounted"])
async def client(request):
    app = Starlette(routes=[Mount(request.param, Starlette(routes=ROUTES))])
    transport = httpx.ASGITransport(app)
    base_url = f"http://testserver{request.param}"
    async with httpx.AsyncClient(transport=transport, base_url=base_url) as client:
        yield client


@pytest.mark.parametrize(
    ("path", "media_type"),
    [
        ("/", "text/html"),
        ("/static/logitserve.js", "text/javascript"),
        ("/static/swagger-ui/swagger-ui.css", "text/css"),
    ],
)
async def test_file_is_served_with_its_headers(client, path, media_type):
    response = await client.get(path, headers={"accept": media_type})
    assert response.headers["content-type"].startswith(media_type)
    assert RESPONSE_HEADERS.items() <= response.headers.items()


async def test_unmodified_file_gets_304_with_the_same_headers(client):
    etag = (await client.get("/static/page.js")).headers["etag"]
    response = await client.get("/static/page.js", headers={"if-none-match": etag})
    assert response.status_code == 304
    assert RESPONSE_HEADERS.items() <= response.headers.items()


@pytest.mark.parametrize("path", ["/static/absent.js", "/static/%2e%2e/exceptions.py"])
async def test_path_that_is_not_a_web_file_gets_404(client, path):
    assert (await client.get(path)).status_code == 404


async def test_docs_page_loads_its_files_by_relative_urls(client):
    page = await client.get("/docs")
    urls = re.findall(r'<(?:link|script) [^>]*(?:href|src)="([^"]+)"', page.text)
    assert urls
    for url in urls:
        assert url.startswith("static/")
        assert (await client.get(page.url.join(url))).status_code == 200


async def test_docs_policy_allows_the_inline_script_by_its_hash(client):
    page = await client.get("/docs")
    [script] = re.findall(r"<script[^>]*>([^<].*?)</script>", page.text, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"script-src 'self' 'sha256-{digest}';" in page.headers["content-security-policy"]


async def test_docs_with_a_trailing_slash_redirects_by_a_relative_url(client):
    response = await client.get("/docs/")
    assert (response.status_code, response.headers["location"]) == (307, "../docs")


@pytest.mark.process
def test_module_does_not_import_fastapi():
    code = "import sys, logitserve.server.routes.pages; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fastapi", "fastapi_offline"} & set(module_names)
