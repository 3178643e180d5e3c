import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from matcher_svc.catalog import schema
from skycaption import Client
from skycaption.errors import ArchiveError, InvalidInputError, UnreachableError
from tests.support.cli import invoke
from tests.support.pictures import picture
from tests.support.postgres import PASSWORD


@pytest.fixture
def cli(capsys, monkeypatch, tiny):
    monkeypatch.setenv("SKYCAPTION_MODEL", str(tiny))
    return lambda *arguments: invoke(arguments, capsys, monkeypatch)


def everything(client):
    return list(client.sources()), list(client.items(vectors=True, previews=True)), client.search("boats on a river")


@pytest.mark.usefixtures("either_store")
def test_a_running_matcher_goes_back_to_a_restored_backup(client, cli, archive, photos, tmp_path):
    client.index(photos, metadata={"site": "north"}, captions={"0.png": ["boats"]})
    before = everything(client)
    assert cli("backup", tmp_path / "monday", "--archive", archive).out.startswith("Backed up 6 items")
    assert "not empty" in cli("backup", tmp_path / "monday", "--archive", archive).err
    client.delete(str(photos / "0.png"))
    client.add(picture(9), id="tuesday")
    after = everything(client)
    assert "--replace" in cli("restore", tmp_path / "monday", "--archive", archive).err
    assert everything(client) == after
    assert cli("restore", tmp_path / "monday", "--archive", archive, "--replace").status == 0
    assert everything(client) == before
    client.add(picture(10), id="wednesday")
    assert len(client.search("field")) == 7


def test_a_blank_backup_replaces_nothing(client, cli, archive, tmp_path):
    client.add(picture(0))
    cli("backup", tmp_path / "monday", "--archive", archive)
    (tmp_path / "monday" / "catalog.sqlite").write_bytes(b"")
    assert "is blank" in cli("restore", tmp_path / "monday", "--archive", archive, "--replace").err
    assert client.status().items == 1


def test_a_folder_that_was_typed_is_never_swapped_for_the_database(cli, archive, photos, postgres, monkeypatch):
    cli("index", photos, "--archive", archive)
    monkeypatch.setenv("SKYCAPTION_DATABASE_URL", postgres.new_database())
    assert cli("remove", photos, "--archive", archive).status == 2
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
