import os
import shutil

import pytest
from PIL import Image

from skycaption import Client
from tests.support.data import ROOT
from tests.support.processes import Background, environment
from tests.support.tiny_model import draw_scene

# Taken before the tests get a home of their own, as pip and npm keep their registry settings in the real one.
_DEVELOPERS = dict(os.environ)
_TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="session")
def installing():
    """The environment for package managers."""
    return _DEVELOPERS | {"PATH": os.environ["PATH"]}


@pytest.fixture(scope="session")
def _address(tmp_path_factory, tiny):
    options = ["--archive", tmp_path_factory.mktemp("archive"), "--model", tiny, "--listen", "127.0.0.1:0"]
    with Background("serve", *options, "--http", "off", SKYCAPTION_TOKEN=_TOKEN) as server:
        yield server.ready()


@pytest.fixture
def served(_address):
    """A client of the one server, whose archive each test finds empty."""
    with Client(_address, token=_TOKEN) as client:
        client.delete(*client.sources())
        yield client


@pytest.fixture
def reader(served, tmp_path):
    """Options for `subprocess` that give the folder and the variables that the docs' reader is said to have."""
    (tmp_path / "photos").mkdir()
    Image.fromarray(draw_scene("harbour", side=160)).save(tmp_path / "harbour.jpg", quality=95)
    for name in ("forest", "harbour", "desert"):
        Image.fromarray(draw_scene(name)).save(tmp_path / "photos" / f"{name}.png")
    shutil.copytree(ROOT / "protos", tmp_path / "protos")
    variables = environment(SKYCAPTION_SERVER=served.address, SKYCAPTION_TOKEN=_TOKEN, PYTHONPATH="")
    return {"cwd": tmp_path, "env": variables, "text": True, "timeout": 600}
