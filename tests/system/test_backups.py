import tracemalloc

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from matcher_svc.catalog import schema
from matcher_svc.opening import open_catalog
from matcher_svc.settings import MatcherSettings
from skycaption import Client
from skycaption.errors import ArchiveError, InvalidInputError, ModelMismatchError, UnreachableError
from skycaption.gateway.v1.gateway_pb2 import GetStatusRequest
from tests.support.archives import to_first_schema, with_another_model
from tests.support.cli import invoke
from tests.support.pictures import picture
from tests.support.postgres import PASSWORD


@pytest.fixture
def cli(capsys, monkeypatch, tiny, archive):
    monkeypatch.setenv("SKYCAPTION_ARCHIVE", str(archive))
    monkeypatch.setenv("SKYCAPTION_MODEL", str(tiny))
    return lambda *arguments: invoke(arguments, capsys, monkeypatch)


def everything(client):
    return list(client.sources()), list(client.items(vectors=True, previews=True)), client.search("boats on a river")


@pytest.mark.usefixtures("either_store")
def test_a_running_matcher_goes_back_to_a_restored_backup(client, cli, photos, tmp_path):
    client.index(photos, metadata={"site": "north"}, captions={"0.png": ["boats"]})
    before = everything(client)
    assert cli("backup", tmp_path / "monday").out.startswith("Backed up 6 items")
    assert "not empty" in cli("backup", tmp_path / "monday").err
    client.delete(str(photos / "0.png"))
    client.add(picture(9), id="tuesday")
    after = everything(client)
    assert "--replace" in cli("restore", tmp_path / "monday").err
    assert everything(client) == after
    assert cli("restore", tmp_path / "monday", "--replace").status == 0
    assert everything(client) == before
    client.add(picture(10), id="wednesday")
    assert len(client.search("field")) == 7


@pytest.mark.usefixtures("either_store")
def test_a_backup_of_another_model_is_restored_and_running_servers_refuse_it(client, cli, archive, tiny, tmp_path):
    other = with_another_model(tiny, tmp_path / "other")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SKYCAPTION_DATABASE_URL", raising=False)
        with Client.local(tmp_path / "monday", model=other) as theirs:
            theirs.add(picture(1), id="theirs")
    client.add(picture(0))
    client.search("field")
    assert cli("restore", tmp_path / "monday", "--replace").status == 0
    for call in (lambda: client.search("field"), lambda: client.add(picture(2))):
        with pytest.raises(ModelMismatchError, match="restart"):
            call()
    with Client.local(archive, model=other) as restarted:
        assert [hit.source for hit in restarted.search("field")] == ["theirs"]


@pytest.mark.parametrize(
    "harm",
    ["DROP SCHEMA public CASCADE; CREATE SCHEMA public", "DROP TABLE items", "TRUNCATE sources, archive CASCADE"],
)
def test_an_emptied_database_is_not_backed_up_and_can_be_restored(client, cli, postgres, tmp_path, monkeypatch, harm):
    monkeypatch.delenv("SKYCAPTION_ARCHIVE")
    client.add(picture(0))
    monkeypatch.setenv("SKYCAPTION_DATABASE_URL", url := postgres.new_database())
    assert cli("restore", client.archive).status == 0
    with psycopg.connect(url) as connection:
        connection.execute(harm)
    assert "skycaption restore BACKUP --replace" in cli("backup", tmp_path / "monday").err
    assert cli("restore", client.archive, "--replace").status == 0
    assert cli("backup", tmp_path / "monday").out.startswith("Backed up 1 item")


def test_a_database_is_backed_up_before_it_is_migrated(client, cli, postgres, tmp_path, monkeypatch):
    client.add(picture(0))
    monkeypatch.setenv("SKYCAPTION_DATABASE_URL", url := postgres.new_database())
    cli("restore", client.archive)
    with psycopg.connect(url) as connection:
        to_first_schema(connection)
    assert cli("backup", tmp_path / "monday").out.startswith("Backed up 1 item")
    assert "skycaption migrate" in cli("status").err
    assert cli("migrate").status == 0
    assert cli("status", "--format", "json").json()["items"] == 1


@pytest.mark.usefixtures("either_store")
def test_a_copy_holds_only_a_few_of_the_large_rows_at_once(cli, tmp_path):
    keys, large = range(1, 2001), bytes(25_000)
    tile = dict(x=0, y=0, width=1, height=1, whole=True, approximate=False, captions=[], vector=b"")  # noqa: C408
    with open_catalog(MatcherSettings.load()) as database, database.write() as write:
        write.connection.execute(sa.insert(schema.tiles), [tile | {"key": n, "content_hash": str(n)} for n in keys])
        write.connection.execute(
            sa.insert(schema.cells), [{"tile": n, "key_cells": b"", "other_cells": large} for n in keys]
        )
    tracemalloc.start()
    try:
        assert cli("backup", tmp_path / "monday").status == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(keys) * len(large) / 2 < (tmp_path / "monday" / "catalog.sqlite").stat().st_size / 2


def test_a_frozen_database_fails_a_call_and_is_used_again_once_it_thaws(postgres, archive, tiny, monkeypatch):
    monkeypatch.setattr("matcher_svc.catalog.backends.postgres.PING_SECONDS", 1.5)
    monkeypatch.setenv("SKYCAPTION_DATABASE_URL", f"{postgres.new_database()}?connect_timeout=2")
    with Client.local(archive, model=tiny) as client:
        client.status()
        with postgres.frozen(), pytest.raises(UnreachableError, match="PostgreSQL"):
            client.stub.GetStatus(GetStatusRequest(), timeout=15)
        assert client.status().items == 0


def test_a_folder_that_was_typed_is_never_swapped_for_the_database(cli, archive, photos, postgres, monkeypatch):
    cli("index", photos, "--archive", archive)
    monkeypatch.setenv("SKYCAPTION_DATABASE_URL", postgres.new_database())
    for command in (("remove", photos), ("restore", archive, "--replace"), ("backup", photos / "new"), ("migrate",)):
        assert cli(*command, "--archive", archive).status == 2
    assert cli("index", "--from", archive, "--format", "json").json()["added"] == 6


def test_an_embedded_archive_copied_into_postgresql_gives_the_same_answers(
    client, cli, archive, photos, postgres, tmp_path, monkeypatch
):
    client.index(photos, metadata={"site": "north"})
    expected = everything(client)
    monkeypatch.setenv("SKYCAPTION_DATABASE_URL", postgres.new_database())
    assert cli("restore", archive).status == 0
    with Client.local(tmp_path / "elsewhere") as copied:
        assert everything(copied) == expected
        assert copied.index(photos).unchanged == 6
        assert copied.add(picture(9)).items == 1


def test_migrate_makes_the_schema_that_the_code_uses_and_servers_never_upgrade_it(cli, postgres, monkeypatch, archive):
    monkeypatch.setenv("SKYCAPTION_DATABASE_URL", url := postgres.new_database())
    assert [cli("migrate").status for _ in range(2)] == [0, 0]
    with sa.create_engine(url.replace("://", "+psycopg://"), poolclass=sa.NullPool).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.tables) == []
    monkeypatch.setattr(schema, "VERSION", "9999")
    with Client.local(archive) as newer, pytest.raises(ArchiveError, match="skycaption migrate"):
        newer.status()


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda url: url.replace("sky:", "nobody:"), UnreachableError),
        (lambda url: url.replace("://", ":"), InvalidInputError),
    ],
)
def test_a_bad_database_url_is_explained_without_its_password(
    postgres, archive, tiny, monkeypatch, caplog, spoil, error
):
    monkeypatch.setenv("SKYCAPTION_DATABASE_URL", spoil(postgres.new_database()))
    with Client.local(archive, model=tiny) as client, pytest.raises(error, match="SKYCAPTION_DATABASE_URL") as caught:
        client.status()
    assert PASSWORD not in str(caught.value) + caplog.text
