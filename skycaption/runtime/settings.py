"""The settings that every service has. Each is also a SKYCAPTION_* variable."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from skycaption.errors import InvalidInputError
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.detection import SHIPPED, DetectorFolder
from skycaption.runtime.archive import ArchiveFolder
from skycaption.runtime.environment import secret
from skycaption.runtime.home import default_archive


def from_secret(name: str) -> Callable[[], SecretStr | None]:
    return lambda: SecretStr(value) if (value := secret(name)) else None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SKYCAPTION_", env_ignore_empty=True, extra="ignore")

    archive: Path = Field(default_factory=default_archive)
    model: Path | None = None
    find_detector: Path = SHIPPED
    token: SecretStr | None = Field(default_factory=from_secret("token"))
    redis_url: SecretStr | None = Field(default_factory=from_secret("redis_url"))
    max_calls: int = Field(default=128, ge=1)
    max_heavy: int = Field(default=2, ge=1)
    grace_seconds: float = Field(default=20, ge=0)

    @field_validator("archive")
    @classmethod
    def _from_home(cls, path: Path) -> Path:
        return path.expanduser()

    @classmethod
    def load(cls, **given: Any) -> Self:
        """The environment's settings, overridden by those given that are not None."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            variable = f"SKYCAPTION_{str(problem['loc'][0]).upper()}"
            raise InvalidInputError(f"{variable} is not valid. {problem['msg']}.") from None

    @cached_property
    def model_folder(self) -> ModelFolder:
        """The model that was asked for, else the archive's own, else the default."""
        own = ArchiveFolder(self.archive).model
        return ModelFolder.open(self.model or (own if own.is_dir() else DEFAULT_MODEL))

    @cached_property
    def detector_folder(self) -> DetectorFolder:
        return DetectorFolder.open(self.find_detector)

    @property
    def plain_token(self) -> str | None:
        return self.token.get_secret_value().strip() if self.token else None
