"""The log: one JSON object per line, with no feature value, case id or key in it."""

import logging
import traceback
from datetime import UTC, datetime

import msgspec

logger = logging.getLogger("logitserve")

_STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonFormatter(logging.Formatter):
    """Formats a record with its `extra` attributes as keys."""

    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip(),
            "pid": record.process,
        }
        entry |= {
            key: item for key, item in vars(record).items() if key not in _STANDARD_ATTRIBUTES
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote the request, so only its type and stack are logged.
            frames = traceback.extract_tb(error.__traceback__)
            entry["error"] = type(error).__name__
            entry["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in frames]
        return msgspec.json.encode(entry, enc_hook=str).decode()


LOGGING_CONFIG = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"logitserve": {"level": "INFO"}, "uvicorn.error": {"level": "INFO"}},
}
