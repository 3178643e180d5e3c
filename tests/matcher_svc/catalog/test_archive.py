"""The archive on disk."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from matcher_svc import live
from matcher_svc.catalog import schema
from matcher_svc.catalog.read import changes
from skycaption import Client, Filter
from skycaption.errors import ArchiveError, ModelMismatchError
from skycaption.model import DEFAULT_MODEL
from tests.support.pictures import picture


def sources_found(client):
    return sorted(hit.source for hit in client.search("field", k=100, mode="wmd"))


def copy_catalog(source, target):
    with closing(sqlite3.connect(source)) as read, closing(sqlite3.connect(target)) as write:
        read.backup(write)


def test_the_migrations_make_the_schema_that_the_code_uses(client, archive):
    client.add(picture(0))
    with sa.create_engine(f"sqlite:///{archive / 'catalog.sqlite'}", poolclass=sa.NullPool).connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.tables) == []
        assert context.get_current_revision() == schema.VERSION


def test_an_archive_is_private_and_outlives_its_model_folder_and_its_owners_home(tmp_path, tiny, photos, monkeypatch):
    model = shutil.copytree(tiny, tmp_path / "model")
    with Client.local(tmp_path / "here", model=model) as client:
        client.index(photos)
        before = client.search("field")
    assert (tmp_path / "here").stat().st_mode & 0o777 == 0o700
    shutil.rmtree(model)
    monkeypatch.setenv("HOME", str(tmp_path / "new home"))
    with Client.local((tmp_path / "here").rename(tmp_path / "there? 100%")) as client:
        assert client.search("field") == before
        assert client.index(photos).unchanged == 6


def test_another_model_is_refused(client, archive):
    client.add(picture(0))
    with Client.local(archive, model=DEFAULT_MODEL) as other, pytest.raises(ModelMismatchError, match="--from"):
        other.status()


def test_a_newer_schema_is_refused(client, archive):
    client.add(picture(0))
    with closing(sqlite3.connect(archive / "catalog.sqlite")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with Client.local(archive) as other, pytest.raises(ArchiveError, match="newer skycaption"):
        other.status()


def test_a_damaged_catalog_is_named(client, archive):
    client.add(picture(0))
    client.close()
    (archive / "catalog.sqlite").write_bytes(b"not a database" * 100)
    with Client.local(archive) as other, pytest.raises(ArchiveError, match="damaged"):
        other.status()


def test_no_write_is_acknowledged_into_an_archive_that_was_deleted(client, archive):
    client.add(picture(0))
    shutil.rmtree(archive)
    with pytest.raises(ArchiveError, match="deleted, moved or replaced"):
        client.add(picture(1))


def test_a_folder_of_other_files_is_not_made_into_an_archive(photos, tiny):
    before = sorted(photos.iterdir()), photos.stat().st_mode
    with Client.local(photos, model=tiny) as client, pytest.raises(ArchiveError, match="holds other files"):
        client.index(photos)
    assert (sorted(photos.iterdir()), photos.stat().st_mode) == before


def test_a_restart_replays_only_what_came_after_the_snapshot(client, archive, photos, monkeypatch):
    monkeypatch.setattr(live, "SNAPSHOT_AFTER_ITEMS", 5)
    client.index(photos)
    client.search("field")
    client.add(picture(9), id="later")
    client.delete(str(photos / "0.png"))
    expected = client.search("field")
    client.close()
    replayed, entries = [], changes.entries
    monkeypatch.setattr(changes, "entries", lambda *given: [replayed.append(e) or e for e in entries(*given)])
    with Client.local(archive) as restarted:
        assert restarted.search("field") == expected
    assert len(replayed) == 1
    (snapshot,) = (archive / "snapshots").iterdir()
    snapshot.write_bytes(snapshot.read_bytes()[:100])
    with Client.local(archive) as rebuilt:
        assert rebuilt.search("field") == expected


def test_a_restored_catalog_is_noticed_even_when_its_revision_has_caught_up(client, archive, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "SNAPSHOT_AFTER_ITEMS", 1)
    client.add(picture(0), id="kept")
    copy_catalog(archive / "catalog.sqlite", tmp_path / "backup")
    client.add(picture(1), id="undone")
    assert sources_found(client) == ["kept", "undone"]
    revision = client.status().revision
    copy_catalog(tmp_path / "backup", archive / "catalog.sqlite")
    client.add(picture(2), id="new", captions=[])
    assert client.status().revision == revision
    assert [hit.source for hit in client.search(image=picture(2), mode="visual", min_score=0.9995)] == ["new"]
    assert sources_found(client) == ["kept", "new"]


@pytest.mark.usefixtures("either_store")
def test_searches_beside_writes_never_see_half_a_change(client, archive, tiny):
    client.add(picture(0), id="still", metadata={"side": "a"})
    client.add(picture(1), id="flipping", metadata={"side": "a"}, captions=["a field"])

    def write():
        for turn in range(30):
            side, caption = ("b", "a desert") if turn % 2 else ("a", "a field")
            client.add(picture(turn % 3), id="flipping", metadata={"side": side}, captions=[caption])

    with Client.local(archive, model=tiny) as reader, ThreadPoolExecutor(1) as threads:
        writing = threads.submit(write)
        while not writing.done():
            hits = {
                hit.source: hit for hit in reader.search("a field", mode="wmd", filter=Filter(metadata={"side": "a"}))
            }
            assert "still" in hits
            if flipping := hits.get("flipping"):
                assert (flipping.metadata, flipping.caption) == ({"side": "a"}, "a field")
                assert flipping.wmd == pytest.approx(0, abs=1e-6)
        writing.result()
