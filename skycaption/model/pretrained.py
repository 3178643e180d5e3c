"""Finding and loading the frozen networks that a model names."""

import hashlib
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from skycaption.errors import ModelError
from skycaption.model.config import Pretrained

WEIGHTS = "model.safetensors"

# transformers imports lazily and patches torch while it loads, neither of which is safe on two threads.
_LOADING = threading.Lock()


def locate(pretrained: Pretrained, names: Sequence[str]) -> Path:
    """The folder that holds the named files, which are downloaded only if they are not in the cache."""
    folder = Path(pretrained.source)
    if not folder.is_absolute():
        files = [_download(pretrained, name) for name in names]
        return files[0].parent
    for name in names:
        if not (folder / name).is_file():
            raise ModelError(f"The backbone's folder {folder} has no {name}. Put the folder back, or train again.")
    if WEIGHTS in names and weights_hash(folder) != pretrained.revision:
        raise ModelError(
            f"The weights in {folder} are not those that the model was trained with. Put those back, or train again."
        )
    return folder


def weights_hash(folder: Path) -> str:
    """The SHA-256 of a folder's weights. Both towers ask, and the file is read once."""
    facts = (folder / WEIGHTS).stat()
    return _hash(folder / WEIGHTS, facts.st_size, facts.st_ctime_ns)


@cache
def _hash(path: Path, _size: int, _changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load_transformer(class_name: str, pretrained: Pretrained, adjust: Callable[[Any], None] | None = None) -> Any:
    """One of transformers' networks, in float32 and ready for inference. Weights it has no use for stay on disk.

    `adjust` may change its config first.
    """
    folder = locate(pretrained, ["config.json", WEIGHTS])
    with _LOADING, quiet_transformers(), reading_weights(folder):
        import transformers

        kind, options = getattr(transformers, class_name), {}
        if adjust:
            options["config"] = kind.config_class.from_pretrained(folder, local_files_only=True)
            adjust(options["config"])
        network, report = kind.from_pretrained(
            folder, local_files_only=True, use_safetensors=True, dtype="float32", output_loading_info=True, **options
        )
    if report["missing_keys"]:
        raise ModelError(f"{folder} lacks weights of a {class_name}. Name a backbone of that architecture.")
    return network.eval().requires_grad_(False)


@contextmanager
def reading_weights(folder: Path) -> Iterator[None]:
    """Report damaged or unsuitable weights as a ModelError."""
    try:
        yield
    except (OSError, RuntimeError, SafetensorError, ValueError) as error:
        raise ModelError(
            f"The weights in {folder} are damaged or of another architecture. Delete them and fetch them again."
        ) from error


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Loading one tower of a two-tower checkpoint would list the other tower's weights as unexpected."""
    from transformers.utils import logging as reporting

    verbosity, bars = reporting.get_verbosity(), reporting.is_progress_bar_enabled()
    reporting.set_verbosity_error()
    reporting.disable_progress_bar()
    try:
        yield
    finally:
        reporting.set_verbosity(verbosity)
        if bars:
            reporting.enable_progress_bar()


def _download(pretrained: Pretrained, name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(pretrained.source, name, revision=pretrained.revision)
    if isinstance(cached, str):
        return Path(cached)
    # The hub's client logs each of its retries.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(pretrained.source, name, revision=pretrained.revision))
    # The client lets through the errors of whichever HTTP library it uses, which share no base class.
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
        raise ModelError(
            f"Cannot download {pretrained.source} from the Hugging Face hub ({cause}). Check the network and free "
            "disk space, or copy the hub's cache from another machine and point HF_HOME at it."
        ) from error
