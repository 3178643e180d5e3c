"""Adding, reading, changing and deleting single pictures."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from skycaption import Client, Filter
from skycaption.errors import InvalidInputError, NotFoundError, UnreadableImageError
from skycaption.gateway.v1 import gateway_pb2 as pb
from tests.support.pictures import picture

pytestmark = pytest.mark.usefixtures("either_store")


def test_an_added_picture_is_found_at_once_with_its_id_and_metadata(client):
    client.add(picture(0), id="other")
    client.add(picture(1), id="flight/7", metadata={"site": "north"}, captions=["A flooded quarry."])
    hit = client.search("flooded quarry", mode="wmd")[0]
    assert (hit.source, hit.metadata, hit.caption) == ("flight/7", {"site": "north"}, "A flooded quarry.")
    assert hit.wmd == pytest.approx(0, abs=1e-6)
    assert [caption.supplied for caption in hit.captions[:2]] == [True, False]


def test_adding_the_same_picture_twice_adds_nothing(client):
    first, second = client.add(picture(0)), client.add(picture(0))
    assert first == second
    assert (client.status().sources, client.status().items) == (1, 1)


def test_a_new_picture_under_an_old_id_replaces_it_and_keeps_its_labels(client):
    client.add(picture(0), id="a", metadata={"k": "v"}, captions=["mine"])
    (before,) = client.items()
    replaced = client.add(picture(1), id="a")
    assert (replaced.metadata, replaced.captions) == ({"k": "v"}, ("mine",))
    (hit,) = client.search(image=picture(1), mode="visual")
    assert hit.id == before.id
    assert hit.cosine == pytest.approx(1, abs=1e-3)


def test_an_update_replaces_only_what_it_names_and_shows_in_the_next_search(client):
    client.add(picture(0), id="a", metadata={"k": "old"}, captions=["a vineyard"])
    assert client.search("vineyard", mode="wmd")[0].caption == "a vineyard"
    assert client.update("a", captions=["a landfill"]).metadata == {"k": "old"}
    assert client.search("landfill", mode="wmd")[0].caption == "a landfill"
    assert client.update("a", metadata={"k": "new"}).captions == ("a landfill",)
    assert not client.search("landfill", filter=Filter(metadata={"k": "old"}))
    assert client.search("landfill", filter=Filter(metadata={"k": "new"}))
    client.update("a", metadata={}, captions=[])
    assert (client.get("a").metadata, client.get("a").captions) == ({}, ())


def test_a_deleted_source_is_gone_everywhere_and_its_twin_is_not(client):
    client.add(picture(0), id="a", metadata={"k": "v"})
    client.add(picture(0), id="twin")
    assert len(client.search("field")) == 2
    assert [source.id for source in client.delete("a", "never there")] == ["a"]
    assert [hit.source for hit in client.search("field")] == ["twin"]
    assert [source.id for source in client.sources()] == ["twin"]
    for call in (client.get, client.update):
        with pytest.raises(NotFoundError):
            call("a")
    assert client.add(picture(0), id="a").metadata == {}


def test_an_id_in_two_namespaces_must_be_told_apart(client):
    client.add(picture(0), id="a", namespace="north")
    client.add(picture(1), id="a", namespace="south")
    with pytest.raises(InvalidInputError, match="north, south"):
        client.delete("a")
    client.delete("a", namespace="north")
    assert client.get("a").namespace == "south"


def test_listing_page_by_page_gives_each_source_once(client):
    for number in range(5):
        client.add(picture(0), id=str(number))
    request, pages = pb.ListSourcesRequest(page_size=2), []
    while not pages or request.page_token:
        reply = client.stub.ListSources(request)
        pages.append([source.id for source in reply.sources])
        request.page_token = reply.next_page_token
    assert pages == [["0", "1"], ["2", "3"], ["4"]]


def test_an_item_has_a_unit_vector_and_a_small_preview_on_request(client):
    client.add(picture(0, size=400))
    (bare,) = client.items()
    (full,) = client.get_items([bare.id, "0" * 32], vectors=True, previews=True)
    assert (bare.vector, bare.preview) == (None, None)
    assert np.linalg.norm(full.vector) == pytest.approx(1, abs=2e-3)
    assert Image.open(BytesIO(full.preview)).size == (224, 224)


def test_a_large_upload_is_cut_into_the_same_tiles_as_the_file(client, tmp_path):
    (file := tmp_path / "large.png").write_bytes(picture(0, size=1300))
    client.add(file, id="upload")
    client.index(file)
    uploaded, indexed = (
        [item.window for item in client.items(Filter(sources=[name]))] for name in ("upload", str(file))
    )
    assert len(uploaded) > 1
    assert uploaded == indexed


@pytest.mark.parametrize("data", [b"", b"not a picture", picture(0, 200, "JPEG")[:1500]], ids=["empty", "text", "cut"])
def test_a_bad_upload_leaves_the_old_version(client, data):
    client.add(picture(0), id="a")
    with pytest.raises(UnreadableImageError, match="The picture cannot be used"):
        client.add(data, id="a")
    assert client.search(image=picture(0), mode="visual")[0].cosine == pytest.approx(1, abs=1e-3)


def test_two_clients_of_one_archive_see_each_others_writes(client, archive, tiny):
    client.add(picture(0), id="a")
    with Client.local(archive, model=tiny) as other:
        assert [hit.source for hit in other.search("field")] == ["a"]
        client.add(picture(1), id="b")
        client.delete("a")
        assert [hit.source for hit in other.search("field")] == ["b"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"id": "x" * 2049}, "longer than 2,048"),
        ({"id": "a\0b"}, "NUL"),
        ({"metadata": {str(key): "" for key in range(33)}}, "33 metadata entries"),
        ({"metadata": {"k": "v" * 1025}}, "longer than 1,024"),
        ({"metadata": {"": "v"}}, "key is empty"),
        ({"metadata": {"k": 3}}, "are text"),
        ({"captions": ["?!"]}, "no words"),
        ({"captions": ["a field"] * 21}, "21 captions"),
    ],
)
def test_labels_past_a_limit_are_refused_and_nothing_is_stored(client, archive, arguments, cause):
    with pytest.raises(InvalidInputError, match=cause):
        client.add(picture(0), **arguments)
    assert not archive.exists()
