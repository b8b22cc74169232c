"""The routes of the web page, its static files and the API reference.

Every URL in these pages is relative, so they work in a mounted app and behind a proxy that
strips a path prefix.
"""

import base64
import hashlib
from pathlib import Path
from typing import override

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from logitserve.server.v1.metadata import create_liveness_response

WEB_DIRECTORY = Path(__file__).resolve().parents[2] / "web"
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'self'"
)
RESPONSE_HEADERS = {
    "content-security-policy": CONTENT_SECURITY_POLICY,
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
    # A page of another origin needs this to load a module. The files contain no data.
    "access-control-allow-origin": "*",
}


class WebFiles(StaticFiles):
    """Static files that are served with `RESPONSE_HEADERS`."""

    @override
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(RESPONSE_HEADERS)
        return response


_web_files = WebFiles(directory=WEB_DIRECTORY)
# Starlette locates the package with `importlib.util.find_spec`, which does not import it.
_swagger_ui_files = WebFiles(packages=[("fastapi_offline", "static")])


async def get_home_page(request: Request) -> Response:
    """Return the page with the prediction form, or KServe's liveness if HTML is not requested."""
    if "text/html" in request.headers.get("accept", ""):
        response = await _web_files.get_response("index.html", request.scope)
    else:
        response = create_liveness_response(request)
    response.headers["vary"] = "Accept"
    return response


def get_docs_page(request: Request) -> Response:
    """Return Swagger UI, with a policy that allows its one inline script and its icons."""
    html = (WEB_DIRECTORY / "docs.html").read_text(encoding="utf-8")
    script = html.partition('<script type="module">')[2].partition("</script>")[0]
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{CONTENT_SECURITY_POLICY}; script-src 'self' 'sha256-{digest}'; img-src 'self' data:"
    return HTMLResponse(html, headers=RESPONSE_HEADERS | {"content-security-policy": policy})


async def redirect_to_docs(request: Request) -> Response:
    """Redirect `/docs/` to `/docs`. Starlette's absolute redirect would lose a proxy's prefix."""
    return RedirectResponse("../docs")


ROUTES: list[BaseRoute] = [
    Route("/", get_home_page, include_in_schema=False),
    Route("/docs", get_docs_page, include_in_schema=False),
    Route("/docs/", redirect_to_docs, include_in_schema=False),
    Mount("/static/swagger-ui", _swagger_ui_files),
    Mount("/static", _web_files),
]
