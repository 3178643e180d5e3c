"""Through the four services, with the real detector."""

import json
import subprocess
import sys
from base64 import b64decode
from io import BytesIO

import numpy as np
import ot
import pytest
from PIL import Image

from gateway.api.backends import Backends
from gateway.api.describing import Services
from gateway.api.settings import GatewaySettings
from skycaption import Client
from skycaption.errors import InvalidInputError, UnreadableImageError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption_app.launcher.roles import INNER
from skycaption_app.launcher.stack import Stack
from tests.support.cli import invoke
from tests.support.data import DATA, needs_data
from tests.support.pictures import picture
from tests.support.websites import Answer, article

CATCHER = DATA / "coco" / "images" / "000000010764.jpg"
TOILET = DATA / "coco" / "images" / "000000006818.jpg"


@pytest.fixture
def cli(archive, capsys, monkeypatch):
    monkeypatch.setenv("SKYCAPTION_ARCHIVE", str(archive))
    return lambda *arguments: invoke(["describe", *arguments], capsys, monkeypatch)


@needs_data
def test_the_command_describes_draws_and_skips_with_no_archive_and_no_network(
    cli, archive, tmp_path, site, monkeypatch
):
    monkeypatch.setenv("SKYCAPTION_CONTACT", "the tests")
    monkeypatch.setenv("SKYCAPTION_VISION_KEY", "unused")
    (tmp_path / "bad.jpg").write_text("not a photo")
    done = cli(CATCHER, tmp_path / "bad.jpg", "--format", "json", "--draw", tmp_path / "out.png")
    result = json.loads(done.out)
    (row,) = result["descriptions"]
    assert (done.status, len(result["skipped"])) == (3, 1)
    assert (row["source"], row["text"], row["page"]) == (str(CATCHER), "a person with a baseball glove", None)
    assert row["relations"] == [{"subject": 0, "preposition": "with", "object": 1}]
    box, drawn = row["objects"][0]["box"], Image.open(tmp_path / "out.png")
    assert drawn.getpixel((16 + round(box["left"] * 899) + 1, 350)) == (255, 214, 10)
    assert not archive.exists()
    assert site.asked == []


@needs_data
def test_the_default_takes_a_sentence_that_fits_and_else_keeps_the_phrase(archive, tmp_path):
    fitting = "A baseball catcher in a mask crouches and holds out his glove."
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages" / "a.png").write_bytes(picture(0))
    text = ("The person who sold the glove and the baseball was a person of no fixed address.", fitting)
    (tmp_path / "pages" / "match.html").write_text(article(*text, figure='<img src="a.png">'))
    with Client.local(archive, pages=tmp_path / "pages") as client:
        catcher, other = (client.describe(photo, provider="local") for photo in (CATCHER, TOILET))
    assert (catcher.text, catcher.page) == (fitting, "match.html")
    assert (other.text, other.page) == (other.phrase, None)
    assert "No sentence fits" in other.notes[0]


def test_an_upload_reaches_vision_upright_and_without_its_exif(archive, tiny, site, monkeypatch):
    monkeypatch.setenv("SKYCAPTION_VISION_KEY", "key-of-the-tests")
    exif, file = Image.Exif(), BytesIO()
    exif.update({0x010F: "A secret camera", 0x0112: 6})
    Image.new("RGB", (1600, 80), "grey").save(file, "JPEG", exif=exif)
    found = {"pagesWithMatchingImages": [{"url": f"{site.url}/{name}"} for name in ("gone", "wall")]}
    site.routes["/v1/images:annotate"] = Answer({"responses": [{"webDetection": found}]})
    site.routes["/wall"] = Answer(article("A grey wall."))
    with Client.local(archive, model=tiny) as client:
        description = client.describe(file.getvalue(), provider="vision", setup="R")
    assert (description.text, description.page) == ("A grey wall.", f"{site.url}/wall")
    assert (description.phrase, description.pages_read, len(description.skipped_pages)) == (
        "no recognisable objects",
        1,
        1,
    )
    sent = b64decode(json.loads(site.asked[0].body)["requests"][0]["image"]["content"])
    assert (Image.open(BytesIO(sent)).size, b"secret" in sent, b"Exif" in sent) == ((51, 1024), False, False)


def test_the_services_agree_with_the_engine_that_is_measured_and_with_pot(archive, tiny, engine):
    from encoder_svc.model import TextModel
    from skycaption.model import ModelFolder

    texts = [f"{number} boats near green trees" for number in range(120)]
    with Stack(archive=archive, model=tiny) as stack:
        backends = Backends(GatewaySettings.load(model=tiny, **{role.value: stack.start(role, None) for role in INNER}))
        services = Services(backends, ModelFolder.open(tiny).config)
        distances, vectors = services.distances("blue harbour", texts), services.text_vectors(["Two planes!"])
        backends.close()
    assert distances == pytest.approx(engine.distances("blue harbour", texts))
    assert vectors == pytest.approx(engine.text_vectors(["Two planes!"]), abs=1e-3)
    model = TextModel(ModelFolder.open(tiny))
    bags = model.bag("blue harbour"), model.bag(texts[-1])
    cost = ot.dist(*(np.array(list(model.word_vectors(bag.words).values()), float) for bag in bags), metric="euclidean")
    assert distances[-1] == pytest.approx(ot.emd2(bags[0].weights, bags[1].weights, cost))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"provider": "bing"}, "not a provider"),
        ({"provider": "vision"}, "SKYCAPTION_VISION_KEY"),
        ({"provider": "commons"}, "SKYCAPTION_CONTACT"),
        ({"setup": "GR"}, "Name a provider"),
        ({"setup": "best"}, "not a set-up"),
        ({"max_pages": -1}, "from 1 to 50"),
        ({"min_score": float("nan")}, "least score"),
    ],
)
def test_a_bad_request_names_its_remedy(client, given, message):
    with pytest.raises(InvalidInputError, match=message):
        client.describe(picture(0), **given)


def test_the_server_checks_what_the_client_would_have(client):
    with pytest.raises(UnreadableImageError):
        client.describe(b"not a photo")
    for fields, message in (
        ({}, "photo is missing"),
        ({"max_pages": 51}, "limit of 50"),
        ({"setup": 99}, "not a set-up"),
    ):
        with pytest.raises(InvalidInputError, match=message):
            client.stub.DescribeImage(pb.DescribeImageRequest(**fields))


@pytest.mark.parametrize(
    "arguments",
    [["--setup", "gr"], ["-W", 5], ["--draw", "a.png"], ["--draw", "b.txt"], ["--pages", ".", "--provider", "vision"]],
)
def test_wrong_usage_ends_with_status_2(cli, arguments):
    assert cli("a.png", *arguments).status == 2


def test_other_commands_load_none_of_it():
    code = (
        "import sys, skycaption_app.cli.main, gateway.api.entry, captioner_svc.entry, skycaption.client.client;"
        "print([m for m in sys.modules if m.startswith(('gateway.describe', 'captioner_svc.relations', 'lxml'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
