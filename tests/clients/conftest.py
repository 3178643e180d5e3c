import os
import shutil

import pytest
from PIL import Image

from skycaption import Client
from skycaption.rpc.access import Access
from skycaption_app.launcher.stack import Stack
from tests.support.data import ROOT
from tests.support.processes import environment
from tests.support.tiny_model import draw_scene

# Taken before the tests get a home of their own, as pip and npm keep their registry settings in the real one.
_DEVELOPERS = dict(os.environ)
_TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="session")
def installing():
    """The environment for package managers."""
    return _DEVELOPERS | {"PATH": os.environ["PATH"]}


@pytest.fixture
def served(archive, tiny):
    """A client of a gateway on a port, with an empty archive."""
    with (
        Stack(archive=archive, model=tiny) as stack,
        Client(stack.start_all("127.0.0.1:0", Access((_TOKEN,))), token=_TOKEN) as client,
    ):
        stack.warm()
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
