"""Reading and writing a model folder. Loads no torch."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

from numpy.typing import NDArray
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from skycaption.errors import ModelError
from skycaption.model.config import FORMAT, ModelConfig
from skycaption.model.formats.second_config import SecondConfig
from skycaption.model.formats.third_config import without_retired
from skycaption.modes import Mode

DEFAULT_MODEL = Path(__file__).resolve().with_name("default")

PartName: TypeAlias = Literal["captioner", "encoder"]

_CONFIG = "config.json"
_CARD = "README.md"
_CONTENT = (_CONFIG, *(f"{part}.{kind}" for part in get_args(PartName) for kind in ("json", "safetensors")))
_REMEDY = "Copy the model folder again, or make one with `skycaption train`."


@dataclass(frozen=True, slots=True)
class Part:
    """What one service needs of a model: named lists of words, and named arrays."""

    lists: Mapping[str, list[str]] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def __or__(self, other: "Part") -> "Part":
        return Part({**self.lists, **other.lists}, {**self.arrays, **other.arrays})

    def under(self, prefix: str) -> dict[str, NDArray[Any]]:
        """The arrays named `prefix.*`, without the prefix."""
        start = f"{prefix}."
        return {name.removeprefix(start): array for name, array in self.arrays.items() if name.startswith(start)}

    def only(self, prefix: str) -> "Part":
        """The list of that name, and the lists and arrays under it."""
        lists = {name: words for name, words in self.lists.items() if name.split(".")[0] == prefix}
        return Part(lists, {f"{prefix}.{name}": array for name, array in self.under(prefix).items()})


@dataclass(frozen=True, slots=True)
class ModelFolder:
    """A model on disk. The fingerprint covers all that decides its answers, and so not the model card."""

    path: Path
    config: ModelConfig
    fingerprint: str

    @classmethod
    def open(cls, path: Path) -> Self:
        if not (path / _CONFIG).is_file():
            raise ModelError(
                f"{path} is not a model folder: it has no {_CONFIG}. Name a folder that `skycaption train` made."
            )
        return cls(path, _read_config(path), _fingerprint(path))

    @classmethod
    def write(cls, path: Path, config: ModelConfig, parts: Mapping[PartName, Part], card: str) -> Self:
        """Save a model. The config goes last, so that an interrupted write leaves nothing that opens."""
        path.mkdir(parents=True, exist_ok=True)
        (path / _CONFIG).unlink(missing_ok=True)
        for name, part in parts.items():
            (path / f"{name}.json").write_text(json.dumps(part.lists, sort_keys=True) + "\n", encoding="utf-8")
            # safetensors writes an array's memory as it lies, whatever its strides.
            arrays = {key: array.copy(order="C") for key, array in part.arrays.items()}
            (path / f"{name}.safetensors").write_bytes(save(arrays))
        (path / _CARD).write_text(card, encoding="utf-8")
        (path / _CONFIG).write_text(config.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return cls.open(path)

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def default_mode(self) -> Mode:
        return self.config.ranking.default_mode

    def files(self) -> list[Path]:
        """All that a copy of the model needs. They lie directly in the folder."""
        return [self.path / name for name in (*_CONTENT, _CARD) if (self.path / name).is_file()]

    def part(self, name: PartName) -> Part:
        weights = self.path / f"{name}.safetensors"
        try:
            return Part(_read_json(self.path / f"{name}.json"), load_file(weights))
        except (OSError, SafetensorError) as error:
            raise ModelError(f"{weights} is damaged. {_REMEDY}") from error


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}. {_REMEDY}") from error


def _read_json(path: Path) -> Any:
    try:
        return json.loads(_read_bytes(path))
    except ValueError as error:
        raise ModelError(f"{path} is not valid JSON. {_REMEDY}") from error


def _read_config(path: Path) -> ModelConfig:
    fields = _read_json(path / _CONFIG)
    version = fields.get("format") if isinstance(fields, dict) else None
    if not isinstance(version, int):
        raise ModelError(f"{path} holds no skycaption model. Name a folder that `skycaption train` made.")
    if version > FORMAT:
        raise ModelError(
            f"The model in {path} has format {version}, and this release reads up to {FORMAT}. Upgrade skycaption."
        )
    try:
        return (ModelConfig if version == FORMAT else SecondConfig).model_validate(without_retired(fields))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise ModelError(f"{path / _CONFIG} has a bad '{where}': {problem['msg']}. {_REMEDY}") from error


def _fingerprint(path: Path) -> str:
    digest = hashlib.sha256()
    for file in (path / name for name in _CONTENT):
        # JSON is hashed by value, as git may change line endings on checkout.
        is_json = file.suffix == ".json"
        content = json.dumps(_read_json(file), sort_keys=True).encode() if is_json else _read_bytes(file)
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()[:32]
