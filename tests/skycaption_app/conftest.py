import pytest

from tests.support.cli import invoke


@pytest.fixture
def cli(archive, tiny, capsys, monkeypatch):
    monkeypatch.setenv("SKYCAPTION_ARCHIVE", str(archive))
    monkeypatch.setenv("SKYCAPTION_MODEL", str(tiny))
    return lambda *arguments: invoke(arguments, capsys, monkeypatch)
