"""The ROADBOARD_* environment variables. docs/settings.md explains each."""

import re
from pathlib import Path
from typing import Literal

from pydantic import (
    BaseModel,
    ByteSize,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from roadboard.errors import RoadboardError
from roadboard.limits import GIB
from roadboard.util.parallel import default_jobs
from roadboard_server.faults import fault_of
from roadboard_server.sizes import Size

ENV_PREFIX = "ROADBOARD_"

_URL_STARTS = {
    "database_url": ("postgresql://", "postgresql+psycopg://", "sqlite:///"),
    "broker_url": ("redis://", "rediss://", "redis+socket://", "sqla+sqlite:///"),
    "smtp_url": ("smtp://", "smtps://", "smtp+plain://"),
}


class ProviderSettings(BaseModel):
    """Whether they are complete is checked at each sign-in, so that a slip here cannot stop the site."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    issuer: str = ""
    client_id: str = ""
    client_secret: str = Field(default="", repr=False)
    title: str = ""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        frozen=True,
        validate_default=True,
    )

    data_dir: Path = Path("roadboard-data")
    database_url: str | None = None
    broker_url: str | None = None
    storage_url: str | None = None

    public_url: str | None = None
    mail_from: str | None = None
    smtp_url: str | None = None
    sign_in: dict[str, ProviderSettings] = {}

    site_name: str = Field(default="Roadboard", max_length=80)
    site_logo: Path | None = None
    privacy_url: str | None = None
    imprint_url: str | None = None

    processes: int = Field(default_factory=default_jobs, ge=1, le=64)
    log_format: Literal["text", "json"] = "text"
    metrics_token: str | None = Field(default=None, min_length=16)

    disk_reserve: Size = ByteSize(GIB)
    max_upload_size: Size = ByteSize(20 * GIB)
    request_stall_seconds: PositiveFloat = 20
    upload_stall_seconds: PositiveFloat = 300
    upload_expiry_hours: PositiveFloat = 24
    uploads_per_hour: PositiveInt = 120
    team_storage_size: Size = ByteSize(200 * GIB)

    lease_seconds: PositiveFloat = 15
    sweep_seconds: PositiveFloat = 5
    max_attempts: PositiveInt = 3
    retry_seconds: NonNegativeFloat = 10
    job_time_limit_seconds: PositiveFloat = 2 * 3600
    job_memory_limit: Size = ByteSize(4 * GIB)
    scoring_threads: PositiveInt | None = None

    weights_dir: Path | None = None
    model_device: Literal["cpu", "cpu-bf16", "cuda"] | None = None
    model_time_limit_seconds: PositiveFloat = 72 * 3600
    model_memory_limit: Size = ByteSize(64 * GIB)

    @field_validator("data_dir", "weights_dir", "site_logo")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @field_validator("database_url", "broker_url", "smtp_url")
    @classmethod
    def _known_scheme(cls, url: str | None, info: ValidationInfo) -> str | None:
        starts = _URL_STARTS[str(info.field_name)]
        if url and not url.startswith(starts):
            raise ValueError(f"it must start with {' or '.join(starts)}")
        return url

    @field_validator("site_name")
    @classmethod
    def _one_line(cls, name: str) -> str:
        return " ".join(name.split()) or "Roadboard"

    @field_validator("privacy_url", "imprint_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"(https?://|/)[^\s/]\S*", url):
            raise ValueError("it must be a web address, such as https://example.org/legal")
        return url

    @field_validator("sign_in", mode="before")
    @classmethod
    def _despite_slips(cls, given: dict[str, object]) -> dict[str, object]:
        """A variable that lacks an underscore leaves its provider incomplete, which its button then says."""
        whole = {name: keys for name, keys in given.items() if isinstance(keys, dict | ProviderSettings)}
        return {**{name.partition("_")[0]: {} for name in given.keys() - whole.keys()}, **whole}

    @field_validator("public_url")
    @classmethod
    def _origin_only(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://[^\s/?#@]+/?", url):
            raise ValueError("it must be an address without a path, such as https://board.example.org")
        return url and url.rstrip("/")

    @field_validator("smtp_url")
    @classmethod
    def _enough_for_mail(cls, url: str | None, info: ValidationInfo) -> str | None:
        if url and not (info.data.get("public_url") and "@" in (info.data.get("mail_from") or "")):
            raise ValueError(
                f"mail also needs {ENV_PREFIX}PUBLIC_URL, and an address in {ENV_PREFIX}MAIL_FROM"
            )
        if url and not re.fullmatch(
            r"[\w+]+://([^/?#]*@)?([\w.-]+|\[[\da-fA-F:]+\])(:[1-6]?\d{1,4})?/?", url
        ):
            raise ValueError(
                "it must be like smtp://USER:PASSWORD@HOST:587, with the password percent-encoded"
            )
        return url

    def link(self, path: str) -> str:
        """Never from a request's Host header, which its sender chooses."""
        return f"{self.public_url or ''}{path}"


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        lines = [
            f"{ENV_PREFIX}{str(fault['loc'][0]).upper()}: {fault_of(fault).reason}"
            for fault in error.errors()
        ]
        raise RoadboardError("\n".join(lines)) from None
