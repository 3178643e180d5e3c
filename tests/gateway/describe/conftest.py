import socket

import pytest

from tests.support.websites import Website


@pytest.fixture(autouse=True)
def _no_live_provider(monkeypatch, site):
    """Even a test that is wrong must not reach Wikimedia or Google."""
    monkeypatch.setenv("SKYCAPTION_COMMONS_URL", f"{site.url}/w/api.php")
    monkeypatch.setenv("SKYCAPTION_VISION_URL", f"{site.url}/v1/images:annotate")


@pytest.fixture
def site():
    with Website() as website:
        yield website


@pytest.fixture
def closed_port():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session")
def engine(tiny, tmp_path_factory):
    """The tiny model's real networks, which tell drawn scenes apart by their colour."""
    from captioner_svc.relations.prepositions import Predictor
    from skycaption.model import ModelFolder
    from skycaption_lab.evaluation.describing.engine import CachedEngine

    return CachedEngine(ModelFolder.open(tiny), Predictor.load(), tmp_path_factory.mktemp("cache"), "cpu")
