import gc
import json
import os
import shutil
import signal

import pytest

from skycaption import Client
from tests.support.data import ROOT

pytest_plugins = ["tests.support.scheduling"]

# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
# As the command does. By default the collector walks the libraries' objects again and again.
gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """No test may see or change the developer's archive, settings or servers. Downloaded models are shared."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface")))  # noqa: PTH111
        patch.setenv("HOME", str(home))
        for name in list(os.environ):
            if name.startswith(("SKYCAPTION_", "XDG_")) and name != "XDG_CONFIG_DIRS":
                patch.delenv(name)
        # Else each of a hundred commands would compile the project's source again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{ROOT / '.tools' / 'bin'}")
        yield


@pytest.fixture(scope="session")
def _shared_networks():
    from tests.support.networks import share_networks

    with pytest.MonkeyPatch.context() as patch:
        share_networks(patch)
        yield


@pytest.fixture
def brief_teaching(_shared_networks, monkeypatch):
    """For tests of what is done with marks and finders, and not of how well those learn."""
    from tests.support.networks import teach_briefly

    teach_briefly(monkeypatch)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory, _shared_networks):
    """The folder of a model that is real but very small, for tests that are not about quality."""
    from tests.support.tiny_model import make_tiny_model

    return make_tiny_model(tmp_path_factory.mktemp("tiny")).path


@pytest.fixture(scope="session")
def lenient(tmp_path_factory, tiny):
    """The tiny model, with so much leeway that any first hit may lead."""
    config = shutil.copytree(tiny, tmp_path_factory.mktemp("lenient") / "model") / "config.json"
    fields = json.loads(config.read_bytes())
    fields["ranking"]["leeway"] = {"sentence": 50, "picture": 50, "most": 50}
    config.write_text(json.dumps(fields))
    return config.parent


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    from tests.support.postgres import Postgres

    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def site(tmp_path_factory, tiny):
    from tests.support.site import served_site

    with served_site(tmp_path_factory.mktemp("site"), tiny) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    from tests.support.browser import chromium

    with chromium() as opened:
        yield opened


@pytest.fixture
def visits(browser):
    from tests.support.browser import Visits

    with Visits(browser) as made:
        yield made


@pytest.fixture(params=["sqlite", "postgresql"])
def either_store(request, monkeypatch):
    """Runs a test once on each kind of catalog."""
    if request.param == "postgresql":
        monkeypatch.setenv("SKYCAPTION_DATABASE_URL", request.getfixturevalue("postgres").new_database())


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "archive"


@pytest.fixture
def client(archive, tiny):
    with Client.local(archive, model=tiny) as opened:
        yield opened


@pytest.fixture
def photos(tmp_path):
    """A folder of six pictures, 0.png to 5.png."""
    from tests.support.pictures import write_pictures

    return write_pictures(tmp_path / "photos", 6)
