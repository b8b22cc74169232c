"""Bearer keys. The async functions are FastAPI dependencies."""

import hmac

from pydantic import SecretStr
from starlette.requests import Request

from logitserve.exceptions import AuthenticationError, PermissionDeniedError
from logitserve.server.context import get_context


def has_scoring_access(request: Request) -> bool:
    """Whether scoring is open, or the request has either key."""
    settings = get_context(request).settings
    return not settings.scoring_key or _has_key(request, settings.scoring_key, settings.api_key)


def has_api_key(request: Request) -> bool:
    """Whether the request has the key that gives access to a site's own data."""
    return _has_key(request, get_context(request).settings.api_key)


async def require_scoring_access(request: Request) -> None:
    if not has_scoring_access(request):
        raise AuthenticationError("send this service's key as `Authorization: Bearer KEY`", "key")


async def require_api_key(request: Request) -> None:
    api_key = get_context(request).settings.api_key
    if not api_key:
        raise PermissionDeniedError(
            "the case log is disabled. To enable it, start the service with LOGITSERVE_API_KEY "
            "set to a secret, such as `openssl rand -hex 24` prints",
            "no_key_set",
        )
    if not _has_key(request, api_key):
        raise AuthenticationError("send LOGITSERVE_API_KEY as `Authorization: Bearer KEY`", "key")


def _has_key(request: Request, *keys: SecretStr | None) -> bool:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and any(
        hmac.compare_digest(token.strip().encode(), key.get_secret_value().encode())
        for key in keys
        if key
    )
