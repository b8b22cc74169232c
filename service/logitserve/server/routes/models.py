"""The routes that describe the loaded models."""

from typing import TypedDict

from fastapi import APIRouter, Depends, Request

from logitserve.model.logistic import LogisticModel
from logitserve.model.metadata import (
    ModelDescription,
    ModelMetrics,
    describe_metrics,
    describe_model,
)
from logitserve.model.redaction import redact_update
from logitserve.server.auth import has_api_key, require_scoring_access
from logitserve.server.context import get_context
from logitserve.server.query import reject_query

router = APIRouter(
    tags=["Models"], dependencies=[Depends(require_scoring_access), Depends(reject_query)]
)


class ModelList(TypedDict):
    """`default` is the model of a request that names none."""

    models: list[ModelDescription]
    default: str | None


@router.get("/models")
async def list_models(request: Request) -> ModelList:
    """Every model, as `/models/{name}` describes it."""
    registry = get_context(request).registry
    default_model = registry.get_default_model()
    return ModelList(
        models=[
            describe_model(_redact_model(request, model)) for model in registry.models.values()
        ],
        default=default_model.name if default_model else None,
    )


@router.get("/models/{name}")
async def get_model(request: Request, name: str) -> ModelDescription:
    """A model's classes, fields, coefficients, training data, intended use and limits."""
    return describe_model(_redact_model(request, get_context(request).registry.get_model(name)))


@router.get("/models/{name}/metrics")
async def get_model_metrics(request: Request, name: str) -> ModelMetrics:
    """A model's error rate and other metrics, and how they were measured."""
    return describe_metrics(_redact_model(request, get_context(request).registry.get_model(name)))


def _redact_model(request: Request, model: LogisticModel) -> LogisticModel:
    return model if has_api_key(request) else redact_update(model)
