"""Different URLs are different sources, a URL signed anew is the same one, and no secret is stored."""

import hashlib
import json

import pytest

from skycaption import Client
from skycaption.imagery.storage.urls import sealed_url
from tests.support.cli import invoke
from tests.support.ingest import Notes, forget_origins, typed
from tests.support.pictures import picture, write_pictures


@pytest.fixture
def served(web):
    """Gives the URL with that query, at which the picture of that seed is."""
    write_pictures(web.folder, 3)

    def url(query, seed=0):
        web.by_query[query] = f"{seed}.png"
        return f"{web.url}/picture?{query}"

    return url


@pytest.mark.parametrize(
    "signed",
    [
        "X-Amz-Algorithm=a&X-Amz-Credential={0}&X-Amz-Date={0}&X-Amz-Signature={0}",
        "AWSAccessKeyId={0}&Expires={0}&Signature={0}",
        "X-Goog-Date={0}&X-Goog-Signature={0}",
        "Policy={0}&Key-Pair-Id={0}&Signature={0}",
        "st={0}&se={0}&sp=r&sv=3&skoid={0}&sig={0}",
        "access_token={0}",
    ],
)
def test_a_known_signature_is_no_part_of_a_name(signed):
    assert sealed_url(f"https://example.org/a.tif?v=2&{signed.format('x1')}") == "https://example.org/a.tif?v=2"


@pytest.mark.parametrize("query", ["code={}", "key={}", "tile_key={}", "st={}", "token={}", "{}", "{}sig=="])
def test_any_other_value_counts_and_is_hashed_with_the_users_key(query, monkeypatch):
    first, second = (f"https://example.org/a?{query.format(value)}" for value in ("s3cr3t", "other"))
    name = sealed_url(first)
    assert sealed_url(name) == name != sealed_url(second)
    assert "s3cr3t" not in name
    monkeypatch.setenv("SKYCAPTION_URL_KEY", "another")
    assert sealed_url(first)[-16:] != name[-16:]


@pytest.mark.parametrize(("parameter", "seed"), [("code", 1), ("token", 1), ("tile_key", 0)])
def test_urls_that_differ_in_a_value_stay_apart_in_any_run(client, archive, served, parameter, seed):
    urls = [served(f"{parameter}=s3cr3t1"), served(f"{parameter}=s3cr3t2", seed)]
    for number, url in enumerate(urls):
        assert client.index(url, captions={url: [f"view {number}"]}).added == 1
    assert client.index(urls).unchanged == 2
    assert list(typed(client).values()) == [("view 0",), ("view 1",)]
    stored = b"".join(file.read_bytes() for file in archive.glob("catalog.sqlite*"))
    assert b"s3cr3t" not in stored
    assert hashlib.sha256(b"s3cr3t1").hexdigest()[:8].encode() not in stored


@pytest.mark.parametrize("query", ["token={}", "api_key={}&id=7", "expires={0}&md5={0}"])
def test_a_url_with_a_new_credential_is_the_same_source_and_can_then_change(client, served, query):
    client.index(served(query.format(1)), metadata={"site": "north"})
    before = list(client.items())
    assert (client.index(served(query.format(2))).unchanged, list(client.items())) == (1, before)
    assert client.index(served(query.format(2), seed=1)).updated == 1
    assert [item.id for item in client.items()] == [before[0].id]


def test_another_machines_key_makes_no_duplicate(client, served, monkeypatch):
    urls = [served("code=1"), served("code=2", 1)]
    client.index(urls)
    monkeypatch.setenv("SKYCAPTION_URL_KEY", "another")
    assert (client.index(urls[::-1]).unchanged, client.status().sources) == (2, 2)


def test_a_source_of_the_last_release_is_neither_doubled_nor_overwritten(client, archive, web, served):
    bare = served("").rstrip("?")
    client.index(bare, captions={bare: ["a quarry"]})
    forget_origins(archive)
    assert client.index(served("code=2", 1), progress=(notes := Notes())).added == 1
    assert "new source" in notes.heard[sealed_url(served("code=2", 1))]
    assert client.index(served("code=1")).unchanged == 1
    assert client.index(served("code=1", 2)).updated == 1
    assert typed(client) == {bare: ("a quarry",), sealed_url(served("code=2", 1)): ()}


def test_commands_take_a_url_as_it_is_typed_or_as_it_is_shown(client, archive, served, capsys, monkeypatch):
    def run(*arguments):
        return invoke([*arguments, "--archive", archive], capsys, monkeypatch)

    first, second = served("token=1"), served("token=2", 1)
    client.index([first, second])
    client.index(renewed := served("token=3"))
    assert json.loads(run("export", "--source", renewed).out)["source"] == sealed_url(first)
    assert run("remove", served("token=4", 2)).status == 1
    assert run("remove", served("token=5")).status == 0
    assert list(typed(client)) == [sealed_url(second)]
    assert (run("remove", sealed_url(second)).status, typed(client)) == (0, {})


def test_another_archive_never_takes_what_a_url_gives_without_its_secret(client, served, tmp_path, tiny):
    client.index(served("code=1", 1), metadata={"site": "north"})
    served("", 0)
    with Client.local(tmp_path / "new", model=tiny) as new:
        report = new.index_from(client)
        assert report.from_previews == [each.source for each in report.skipped] == list(typed(client))
        assert new.index(served("code=1", 1)).updated == 1
        assert typed(new) == typed(client)
        assert new.search(image=picture(1), mode="visual")[0].score > 0.9995
