"""Settings, from `LOGITSERVE_*` environment variables and explicit arguments."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from logitserve.exceptions import ConfigurationError


def _find_shipped_models() -> Path:
    """A wheel holds the models inside the package, and a checkout at its top level."""
    package = Path(__file__).resolve().parent
    return package / "models" if (package / "models").is_dir() else package.parents[1] / "models"


def _find_default_state_directory() -> Path:
    # Unlike `Path.expanduser`, this does not fail for a uid without a home directory.
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(home, "logitserve")


class Settings(BaseSettings):
    """The settings of the service. docs/reference.md is generated from their descriptions."""

    model_config = SettingsConfigDict(env_prefix="LOGITSERVE_", env_ignore_empty=True)

    models: Path = Field(
        default_factory=_find_shipped_models,
        description="The directory of model files. By default, the shipped ones",
    )
    host: str = Field("127.0.0.1", description="The address to listen on")
    # Kubernetes sets LOGITSERVE_PORT to a URL, so this variable has no prefix.
    port: int = Field(8000, ge=0, le=65535, validation_alias="port", description="The TCP port")
    workers: PositiveInt = Field(
        1, description="Processes. Each uses one BLAS thread unless `OPENBLAS_NUM_THREADS` is set"
    )
    max_body_bytes: PositiveInt = Field(16 * 2**20, description="The size limit of a request body")
    max_rows: PositiveInt = Field(50_000, description="The limit on the rows of one request")
    client_timeout: PositiveInt = Field(
        30,
        description="Seconds that a client may take to send its headers, pause in a body, or fall "
        "behind 8 KiB/s (then 408), and to read the next part of a response",
    )
    drain_seconds: NonNegativeInt = Field(
        0, description="Seconds to keep serving after SIGTERM, while `/health` answers 503"
    )
    access_log: bool = Field(False, description="Whether to log every request")
    cors_origins: Annotated[tuple[str, ...], NoDecode] = Field(
        (), description="The sites whose pages may call the service, separated by commas"
    )
    api_key: SecretStr | None = Field(
        None, description="Opens every route. Without it, the case log is disabled"
    )
    scoring_key: SecretStr | None = Field(
        None, description="Opens scoring and metadata, which are otherwise open to all"
    )
    state_dir: Path = Field(
        default_factory=_find_default_state_directory,
        description="Holds the case log and versions. By default, `~/.local/state/logitserve`",
    )
    in_container: bool = Field(
        False,
        description="Set by the image. Refuses to store data in a directory that is not mounted",
    )
    database_url: SecretStr | None = Field(
        None, description="A `postgresql://` URL that holds the case log and versions instead"
    )

    @field_validator("api_key", "scoring_key")
    @classmethod
    def _validate_key(cls, key: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if key is not None and not re.fullmatch(r"[!-~]{16,}", key.get_secret_value()):
            raise ValueError("a key must have 16 or more printable ASCII characters, and no space")
        if key is not None and key == info.data.get("api_key"):
            raise ValueError("it must differ from the API key, because pages may contain it")
        return key

    @field_validator("database_url")
    @classmethod
    def _validate_database_url(cls, url: SecretStr | None) -> SecretStr | None:
        supported = r"postgres(ql)?(\+\w+)?://|sqlite:///[^:]"
        if url is not None and not re.match(supported, url.get_secret_value()):
            raise ValueError("it must start with postgresql:// or sqlite:///")
        return url

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        origins = [origin.rstrip("/").lower() for origin in value.replace(",", " ").split()]
        for origin in origins:
            if not re.fullmatch(r"\*|https?://[^/*]+", origin):
                raise ValueError(f"{origin} is not an origin, such as https://clinic.example")
        return origins


def load_settings(**overrides: Any) -> Settings:
    """Read the environment. Each of `overrides` that is not None takes precedence over it."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        raise ConfigurationError.from_validation_error(error, "settings") from None
