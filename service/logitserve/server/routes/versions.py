"""The route that lists a model's versions."""

from typing import TypedDict

from fastapi import APIRouter, Depends, Request

from logitserve.server.auth import require_scoring_access
from logitserve.server.context import get_context
from logitserve.server.query import reject_query
from logitserve.storage.version_list import VersionDescription

router = APIRouter(
    tags=["Models"], dependencies=[Depends(require_scoring_access), Depends(reject_query)]
)


class VersionList(TypedDict):
    """The versions of a model, oldest first."""

    versions: list[VersionDescription]


@router.get("/models/{name}/versions")
def list_model_versions(request: Request, name: str) -> VersionList:
    """Every version that a scoring request can name."""
    return VersionList(versions=get_context(request).registry.describe_versions(name))
