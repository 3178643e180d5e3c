import errno
import os
from pathlib import Path

import pytest

from skycaption.errors import InvalidInputError, NotFoundError, UnreadableImageError
from skycaption.imagery import Location, Skipped, find_images, open_image


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"x")


def found_in(folder, *paths):
    found = list(find_images(map(str, paths or [folder])))
    images = [os.path.relpath(each.name, folder) for each in found if isinstance(each, Location)]
    return images, {os.path.relpath(each.source, folder): each.reason for each in found if isinstance(each, Skipped)}


def test_images_come_sorted_and_once_without_hidden_files_or_sidecars(tmp_path):
    images = ["B.JPG", "a.Tiff", "港 1.png", "sub/c.jp2", "sub/deep/d.webp", "z/e.vrt"]
    make(
        tmp_path,
        *images,
        "a.tfw",
        "a.Tiff.ovr",
        "a.Tiff.aux.xml",
        "notes.json",
        "._B.JPG",
        ".git/f.png",
        "@eaDir/g.jpg",
    )
    (tmp_path / "link.jpg").symlink_to("B.JPG")
    assert found_in(tmp_path, tmp_path, tmp_path / "sub", tmp_path / "z/../B.JPG") == (images, {})


def test_a_file_that_is_named_is_taken_whatever_its_name(tmp_path, monkeypatch):
    make(tmp_path, ".scan")
    monkeypatch.chdir(tmp_path)
    assert [location.name for location in find_images([".scan"])] == [str(tmp_path / ".scan")]


def test_a_missing_path_is_refused_before_anything_is_found(tmp_path):
    with pytest.raises(NotFoundError, match="typo"):
        find_images([str(tmp_path), str(tmp_path / "typo")])
    with pytest.raises(InvalidInputError, match="ftp:// addresses"):
        find_images(["ftp://127.0.0.1/a.tif"])


def test_loops_dead_links_pipes_and_other_formats_are_reported_and_the_rest_is_found(tmp_path):
    make(tmp_path, "beside.jpg", "top/good.jpg", "top/old.ecw")
    top = tmp_path / "top"
    for link, target in {"again": ".", "up": "..", "self.jpg": "self.jpg", "dead.jpg": "gone", "disk": "gone"}.items():
        (top / link).symlink_to(target)
    os.mkfifo(top / "pipe.jpg")
    images, skipped = found_in(top)
    causes = {"again": "loops", "up": "loops", "self.jpg": "itself", "dead.jpg": "missing", "disk": "missing"}
    causes |= {"pipe.jpg": "pipe", "old.ecw": "convert"}
    assert images == ["good.jpg"]
    assert skipped.keys() == causes.keys()
    assert all(causes[name] in reason for name, reason in skipped.items())
    with pytest.raises(UnreadableImageError, match="pipe"):
        open_image(Location.of(top / "pipe.jpg"))


def test_a_name_that_is_not_utf8_is_reported_in_printable_form(tmp_path):
    try:
        make(tmp_path, os.fsdecode(b"caf\xe9.jpg"))
    except OSError:
        pytest.skip("this file system allows only UTF-8 names")
    assert found_in(tmp_path) == ([], {"caf\\xe9.jpg": "the name is not valid UTF-8; rename it"})


def test_missing_permissions_are_reported(tmp_path, monkeypatch):
    make(tmp_path, "locked.jpg", "locked/a.jpg", "open/b.jpg")

    # File modes would not stop a test that runs as root.
    def guarded(function):
        def call(path, *arguments):
            if Path(path).stem == "locked":
                raise PermissionError(errno.EACCES, "Permission denied")
            return function(path, *arguments)

        return call

    monkeypatch.setattr(os, "scandir", guarded(os.scandir))
    monkeypatch.setattr(Path, "open", guarded(Path.open))
    assert found_in(tmp_path) == (["locked.jpg", "open/b.jpg"], {"locked": "there is no permission to read it"})
    with pytest.raises(UnreadableImageError, match="no permission"):
        open_image(Location.of(tmp_path / "locked.jpg"))
