"""Archive folders that are damaged, emptied or on awkward storage."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa

from matcher_svc.catalog.backends import sqlite
from matcher_svc.catalog.backends.sqlite import Sqlite
from matcher_svc.catalog.database import Database
from skycaption import Client
from skycaption.errors import ArchiveError, BusyError
from skycaption.runtime.archive import ArchiveFolder
from tests.support.archives import to_first_schema, with_another_model
from tests.support.cli import invoke
from tests.support.pictures import picture
from tests.support.processes import NOT_ROOT

SOURCES = ["0", "1", "2"]
# One process for all the commands, as each start takes seconds.
COMMANDS = """
import contextlib, io, json, sys
from skycaption_app.cli.main import main
for arguments in json.loads(sys.argv[1]):
    sys.argv[1:], said = arguments, io.StringIO()
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said), contextlib.suppress(SystemExit):
        main()
    print(json.dumps(said.getvalue()))
"""


@pytest.fixture
def cli(capsys, monkeypatch, archive):
    monkeypatch.setenv("SKYCAPTION_ARCHIVE", str(archive))
    return lambda *arguments: invoke(arguments, capsys, monkeypatch)


@pytest.fixture(scope="module")
def sound(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("sound")
    with Client.local(folder, model=tiny) as client:
        for source in SOURCES:
            client.add(picture(int(source)), id=source)
    return folder


@pytest.fixture
def archive(tmp_path, sound):
    return shutil.copytree(sound, tmp_path / "archive")


def found_in(folder):
    with Client.local(folder) as client:
        return sorted(hit.source for hit in client.search("field", mode="wmd"))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def changing(change):
    def harm(catalog):
        with closing(sqlite3.connect(catalog)) as connection, connection:
            connection.executescript(change) if isinstance(change, str) else change(connection)

    return harm


def spoil_a_page(catalog):
    with closing(sqlite3.connect(catalog)) as connection:
        ((page,),) = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'previews'")
        ((size,),) = connection.execute("PRAGMA page_size")
    with catalog.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


def commands(through, *each):
    asked = json.dumps([list(map(str, arguments)) for arguments in each])
    done = subprocess.run([*through, sys.executable, "-c", COMMANDS, asked], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return list(map(json.loads, done.stdout.splitlines()))


EMPTIED = {
    "no bytes": lambda catalog: os.truncate(catalog, 0),
    "one byte": lambda catalog: os.truncate(catalog, 1),
    "cut short": lambda catalog: os.truncate(catalog, 8192),
    "zeros": lambda catalog: catalog.write_bytes(bytes(catalog.stat().st_size)),
    "deleted": lambda catalog: catalog.unlink(),
    "no table": changing("DROP TABLE tiles"),
    "no items": changing("DELETE FROM items"),
    "no history": changing("DELETE FROM history"),
}
DAMAGED = {
    "a page": spoil_a_page,
    "a tile": changing("DELETE FROM tiles WHERE key = 1"),
    "an item": changing("DELETE FROM items WHERE key = 1"),
    "a caption": changing("UPDATE tiles SET captions = '[{'"),
}


@pytest.mark.parametrize("harm", EMPTIED)
def test_an_emptied_catalog_never_passes_as_empty(cli, archive, photos, harm):
    EMPTIED[harm](archive / "catalog.sqlite")
    before = contents(archive)
    for command in (["status"], ["index", photos]):
        done = cli(*command)
        assert (done.status, "skycaption restore BACKUP" in done.err) == (1, True), done.err
    assert contents(archive) == before


@pytest.mark.parametrize("harm", EMPTIED | DAMAGED)
def test_a_damaged_catalog_is_never_copied_and_a_restore_replaces_it(cli, archive, sound, tmp_path, harm):
    (EMPTIED | DAMAGED)[harm](archive / "catalog.sqlite")
    other = shutil.copytree(sound, tmp_path / "other")
    for command in (["backup", tmp_path / "backup"], ["restore", archive, "--archive", other, "--replace"]):
        done = cli(*command)
        assert (done.status, f" in {archive} " in done.err) == (1, True), done.err
    assert not (tmp_path / "backup").exists()
    assert found_in(other) == SOURCES
    assert harm == "deleted" or "--replace" in cli("restore", sound).err
    assert cli("restore", sound, "--replace").out.startswith("Restored 3 items")
    assert found_in(archive) == SOURCES


def test_a_catalog_that_is_emptied_under_a_server_is_noticed(archive):
    with Client.local(archive) as client:
        client.status()
        os.truncate(archive / "catalog.sqlite", 0)
        with pytest.raises(ArchiveError, match="is blank"):
            client.status()


@pytest.mark.parametrize("harm", [shutil.rmtree, lambda model: (model / "encoder.safetensors").write_bytes(b"")])
def test_a_restore_puts_back_the_model(cli, archive, sound, harm):
    harm(archive / "model")
    assert cli("restore", sound, "--replace").status == 0
    assert contents(archive / "model") == contents(sound / "model")


def test_a_restore_brings_the_backups_own_model_and_owner(cli, archive, tiny, tmp_path, monkeypatch):
    with Client.local(backup := tmp_path / "backup", model=with_another_model(tiny, tmp_path / "model")) as client:
        client.add(picture(9), id="theirs")
    (backup / "namespace").write_text("their-name")
    shutil.rmtree(backup / "model")
    assert "Set SKYCAPTION_MODEL" in cli("restore", backup, "--replace").err
    assert found_in(archive) == SOURCES
    with monkeypatch.context() as patch:
        patch.setenv("SKYCAPTION_MODEL", str(tmp_path / "model"))
        assert cli("restore", backup, "--replace").status == 0
    assert (found_in(archive), (archive / "namespace").read_text()) == (["theirs"], "their-name")


def test_a_restore_leaves_an_older_backup_and_a_strangers_folder_as_they_were(cli, archive, tiny, tmp_path):
    changing(to_first_schema)(archive / "catalog.sqlite")
    shutil.copytree(tiny, tmp_path / "work" / "model")
    before = contents(archive), contents(tmp_path / "work")
    assert "holds other files" in cli("restore", archive, "--archive", tmp_path / "work", "--replace").err
    assert cli("restore", archive, "--archive", tmp_path / "new").status == 0
    assert (contents(archive), contents(tmp_path / "work")) == before
    assert found_in(tmp_path / "new") == SOURCES


@pytest.mark.parametrize("storage", ["permissions", "mount"])
def test_read_only_archives_are_searched_backed_up_and_restored(archive, sound, tmp_path, storage):
    if storage == "mount" and not shutil.which("unshare"):
        pytest.skip("only Linux lets a user mount")
    shelf = tmp_path / "shelf"
    changing(to_first_schema)(shutil.copytree(sound, shelf / "older") / "catalog.sqlite")
    with Client.local(shutil.copytree(sound, shelf / "open")) as owner:
        owner.delete("0")
        shutil.copytree(shelf / "open", shelf / "copied", ignore=shutil.ignore_patterns("*-shm"))
        expected = {"older": SOURCES, "open": SOURCES[1:], "copied": SOURCES[1:]}
        if storage == "mount":
            through = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -o bind,ro "$0" "$0" && exec "$@"']
            through.append(shelf)
        else:
            subprocess.run(["chmod", "-R", "a-w", shelf], check=True)
            through = NOT_ROOT
        steps = [
            [*command, "--archive", folder]
            for name in expected
            for *command, folder in (
                ("search", "field", "--mode", "wmd", "--format", "json", shelf / name),
                ("remove", "1", shelf / name),
                ("backup", tmp_path / f"backup of {name}", shelf / name),
                ("restore", shelf / name, tmp_path / f"restored {name}"),
            )
        ]
        said = iter(commands(through, *steps))
        subprocess.run(["chmod", "-R", "u+w", shelf], check=True)
    for name, sources in expected.items():
        searched, removed, *copied = (next(said) for _ in range(4))
        assert sorted(hit["source"] for hit in json.loads(searched)["hits"]) == sources
        assert "is read-only" in removed
        assert all(f"{len(sources)} items" in each for each in copied)
        assert found_in(tmp_path / f"backup of {name}") == found_in(tmp_path / f"restored {name}") == sources


def test_a_reader_that_cannot_lock_sees_later_writes_and_refuses_a_torn_view(archive, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda *_: False)
        reader = Database(Sqlite(ArchiveFolder(archive)))
    os.utime(archive / "catalog.sqlite", (0, 0))
    with pytest.raises(BusyError, match="written to while being read"), reader.read():
        changing("UPDATE archive SET model = 'renamed'")(archive / "catalog.sqlite")
    assert reader.inspect().model == "renamed"


@pytest.mark.skipif(not shutil.which("unshare"), reason="only Linux lets a user mount")
def test_a_backup_goes_onto_an_empty_mount_point_and_leaves_nothing_on_one_that_is_too_small(archive, tmp_path):
    for name in ("disk", "small"):
        (tmp_path / name).mkdir()
    script = (
        'mount -t tmpfs none "$0/disk" && mkdir "$0/disk/lost+found" && mount -t tmpfs -o size=64k none "$0/small" && '
        '"$@" && test -z "$(ls "$0/small")"'
    )
    backed_up, restored, refused = commands(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path],
        ["backup", tmp_path / "disk", "--archive", archive],
        ["restore", tmp_path / "disk", "--archive", tmp_path / "new"],
        ["backup", tmp_path / "small", "--archive", archive],
    )
    assert backed_up.startswith("Backed up 3 items")
    assert restored.startswith("Restored 3 items")
    assert "is full" in refused
    assert found_in(tmp_path / "new") == SOURCES


def test_no_write_begins_until_the_last_ones_checkpoint_is_over(sound, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_LOCK_WAIT_SECONDS", 0.05)
    folder, seen = ArchiveFolder(shutil.copytree(sound, tmp_path / "copy")), []

    def after_the_commit(*_):
        """SQLite's own lock is free by now, and was so during the checkpoint."""
        with other.read() as connection:
            seen.append(connection.exec_driver_sql("SELECT revision FROM archive").scalar())
        with pytest.raises(BusyError), other.write():
            pass

    with Database(Sqlite(folder)) as one, Database(Sqlite(folder)) as other:
        sa.event.listen(one.store.engine, "checkin", after_the_commit)
        with one.write() as first:
            pass
        with other.write() as second:
            assert (seen, second.revision) == ([first.revision], first.revision + 1)
