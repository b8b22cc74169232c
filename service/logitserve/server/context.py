"""The objects that all routes of one application share."""

import asyncio

import anyio.to_thread
from starlette.requests import Request

from logitserve.exceptions import LimitExceededError
from logitserve.model.logistic import LogisticModel
from logitserve.server.logs import logger
from logitserve.server.memory_budget import MemoryBudget
from logitserve.server.metrics import Metrics
from logitserve.settings import Settings
from logitserve.storage.registry import ModelRegistry

_MAINTENANCE_INTERVAL_SECONDS = 1
_MIN_BUDGETED_BODY_BYTES = 16 * 2**20


class AppContext:
    """The settings, the loaded models, the metrics and the memory budget."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.registry = ModelRegistry(settings)
        self.metrics = Metrics(self.registry)
        self._budgeted_body_bytes = max(settings.max_body_bytes, _MIN_BUDGETED_BODY_BYTES)
        # A body counts twice, so this holds three of the largest size.
        self.memory_budget = MemoryBudget(6 * self._budgeted_body_bytes)
        self.maintenance_task: asyncio.Task[None] | None = None

    def get_max_row_count(self, model: LogisticModel) -> int:
        """Empty rows are small, so a wide model gets only as many as could be sent in full."""
        full_row_count = self._budgeted_body_bytes // 2 // len(model.feature_names)
        return min(self.settings.max_rows, full_row_count)

    def check_row_count(self, model: LogisticModel, row_count: int) -> None:
        """Raise `LimitExceededError` if a request has too many rows for `model`."""
        if row_count > (limit := self.get_max_row_count(model)):
            raise LimitExceededError(
                f"a request may hold {limit:,} rows; split this one", "too_many", ("body",)
            )

    def get_max_cell_count(self) -> int:
        """Return the most JSON values that a valid request for the widest model can hold."""
        models = self.registry.models.values()
        feature_count = max((len(model.feature_names) for model in models), default=0)
        return (self.settings.max_rows + 10) * (feature_count + 2)

    def start_maintenance(self) -> None:
        """Start reloading changed models, publishing metrics and trimming memory, every second."""
        self.maintenance_task = asyncio.create_task(self._run_maintenance())
        self.maintenance_task.add_done_callback(lambda _: setattr(self, "maintenance_task", None))

    async def _run_maintenance(self) -> None:
        while True:
            await asyncio.sleep(_MAINTENANCE_INTERVAL_SECONDS)
            try:
                self.metrics.flush()
                await anyio.to_thread.run_sync(self.registry.refresh)
                await anyio.to_thread.run_sync(self.memory_budget.trim_allocators)
            except Exception:
                logger.exception("the models could not be refreshed")


def get_context(request: Request) -> AppContext:
    """Return the context, which `RequestMiddleware` puts into every request's scope."""
    context: AppContext = request.scope["logitserve.context"]
    return context
