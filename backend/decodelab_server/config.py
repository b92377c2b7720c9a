"""The server's settings. Each can be given as an environment variable, such as DECODELAB_DATABASE_URL."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, Literal

from joblib import cpu_count
from pydantic import Field, HttpUrl, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from decodelab.findings import InputError
from decodelab.settings import settings_findings


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DECODELAB_", validate_default=True, env_ignore_empty=True)

    data_dir: Path = Path("~/decodelab-data")
    database_url: str = Field("", repr=False)
    """Empty for SQLite in the data folder."""
    broker_url: str = Field("", repr=False)
    """Empty for Celery's SQLite transport in the data folder."""
    host: IPv4Address = IPv4Address("127.0.0.1")
    port: int | None = Field(None, ge=0, le=65535)
    public_url: HttpUrl | None = None
    """Where other computers reach the page."""
    trusted_proxies: str = "127.0.0.1"
    """Those whose word is taken for a client's address."""
    import_root: Path | None = None
    """The folder on the server below which data can be imported without an upload."""
    workers: int = Field(default_factory=cpu_count, ge=0)
    lease_seconds: float = Field(30, gt=0)
    """How long a worker may be silent before its chunk goes to another."""
    reserve_mb: int = Field(200, ge=0)
    """Work pauses when no more than this is free, which leaves room for the database."""
    project_quota_gb: float | None = Field(None, gt=0, le=10**6)
    """For new projects."""
    trash_days: float = Field(30, ge=0, le=10**4)
    log_level: Literal["INFO", "WARNING"] | None = None

    @field_validator("data_dir", "import_root")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @field_validator("public_url")
    @classmethod
    def _has_no_path(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and url.path != "/":
            raise ValueError("DecodeLab needs a host name or a port of its own, with no path")
        return url

    @property
    def public_origin(self) -> str | None:
        return str(self.public_url).rstrip("/") if self.public_url else None

    @property
    def broker_file(self) -> Path:
        return self.data_dir / "broker.db"

    def as_environment(self) -> dict[str, str]:
        return {f"DECODELAB_{name.upper()}": str(value) for name, value in self if value is not None}


def read_config(**options: Any) -> Config:
    """From the environment, but for the command line's options that were given."""
    try:
        return Config(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise InputError(settings_findings(error.errors())) from error
