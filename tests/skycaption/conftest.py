import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.file_server import Web
from tests.support.map_service import MapService


@pytest.fixture
def web(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Web]:
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "www"
    folder.mkdir()
    with Web(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def service(monkeypatch: pytest.MonkeyPatch) -> Iterator[MapService]:
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with MapService() as server:
        yield server


@pytest.fixture
def waits(monkeypatch: pytest.MonkeyPatch) -> list[float]:
    """The seconds that requests would have waited before they were tried again."""
    seconds: list[float] = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=seconds.append, time=time.time))
    return seconds


@pytest.fixture(scope="session")
def _store():
    from tests.support.object_store import Store

    store = Store()
    yield store
    store.stop()


@pytest.fixture
def bucket(_store, monkeypatch):
    """An empty one, which s3:// and gs:// addresses reach."""
    for name, value in _store.variables.items():
        monkeypatch.setenv(name, value)
    return _store.bucket(f"imagery-{uuid.uuid4().hex}")
