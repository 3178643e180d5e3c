"""Indexing a folder again and again, as its files come, change and go."""

import os
import shutil

import pytest

from skycaption import Progress, imagery
from skycaption.errors import InvalidInputError, NotFoundError
from tests.support.pictures import picture, write_pictures


def counts(report):
    return report.added, report.updated, report.unchanged, report.captioned_tiles


def names(client):
    return sorted(os.path.basename(source.id) for source in client.sources())  # noqa: PTH119


def shows(client, seed):
    return [hit.source for hit in client.search(image=picture(seed), mode="visual", min_score=0.9995)]


def test_a_second_run_captions_nothing_and_opens_no_file(client, photos, monkeypatch):
    assert counts(client.index(photos)) == (6, 0, 0, 6)
    for reader in ("open_image", "content_hash"):
        monkeypatch.setattr(imagery, reader, None)
    again = client.index(photos)
    assert (counts(again), again.items) == ((0, 0, 6, 0), 6)


def test_only_new_and_changed_files_are_captioned(client, photos):
    client.index(photos)
    (photos / "0.png").touch()
    (photos / "1.png").write_bytes(picture(11))
    write_pictures(photos / "more", 1, first=12)
    assert counts(client.index(photos)) == (1, 1, 5, 2)
    assert (shows(client, 1), shows(client, 11)) == ([], [str(photos / "1.png")])


def test_moved_copied_and_swapped_files_are_not_captioned_again(client, photos):
    shutil.copy(photos / "5.png", photos / "5 (copy).png")
    assert counts(client.index(photos)) == (7, 0, 0, 6)
    (photos / "0.png").rename(photos / "moved.png")
    (photos / "1.png").write_bytes(picture(2))
    (photos / "2.png").write_bytes(picture(1))
    report = client.index(photos, prune=True)
    assert (counts(report), report.removed) == ((1, 2, 4, 0), 1)
    assert [shows(client, seed) for seed in (0, 1)] == [[str(photos / "moved.png")], [str(photos / "2.png")]]


def test_a_dot_in_a_name_is_not_taken_for_an_extension(client, photos):
    (photos / "1.png").rename(photos / "0.v2.png")
    client.index(photos, captions={"0.v2": ["a quarry"]})
    assert [source.id for source in client.sources() if source.captions] == [str(photos / "0.v2.png")]


@pytest.mark.parametrize("labels", [{"metadata": {"k": "v" * 1100}}, {"captions": {"0.png": ["boat " * 300]}}])
def test_labels_past_a_limit_are_refused_before_anything_is_captioned(client, photos, archive, labels):
    with pytest.raises(InvalidInputError, match="Shorten it"):
        client.index(photos, **labels)
    assert not archive.exists()


def test_bad_files_are_named_with_their_causes_and_the_rest_are_indexed(client, photos):
    (photos / "empty.jpg").touch()
    (photos / "cut.jpg").write_bytes(picture(0, 200, "JPEG")[:1500])
    (photos / "text.tif").write_text("not a picture")
    report = client.index(photos)
    reasons = {skipped.source.rpartition("/")[2]: skipped.reason for skipped in report.skipped}
    assert (report.added, sorted(reasons)) == (6, ["cut.jpg", "empty.jpg", "text.tif"])
    assert "empty" in reasons["empty.jpg"]
    assert "truncated" in reasons["cut.jpg"]


def test_a_file_that_has_become_unreadable_keeps_its_old_version(client, photos):
    client.index(photos)
    (photos / "0.png").write_bytes(picture(20)[:200])
    assert len(client.index(photos, prune=True).skipped) == 1
    assert shows(client, 0) == [str(photos / "0.png")]


def test_a_file_that_changes_while_it_is_read_is_skipped_and_poisons_nothing(client, photos, monkeypatch):
    hash_of = imagery.content_hash

    def hash_then_overwrite(location, *known):
        digest = hash_of(location, *known)
        if location.name.endswith("0.png"):
            (photos / "0.png").write_bytes(picture(30))
        return digest

    with monkeypatch.context() as patch:
        patch.setattr(imagery, "content_hash", hash_then_overwrite)
        (skipped,) = client.index(photos).skipped
    assert "changed while it was being read" in skipped.reason
    (photos / "0.png").write_bytes(picture(0))
    client.index(photos)
    assert shows(client, 0) == [str(photos / "0.png")]


def test_a_change_by_someone_else_during_a_run_is_kept(client, photos):
    client.index(photos)
    (photos / "0.png").write_bytes(picture(40))

    class Meddler(Progress):
        def planned(self, *_):
            client.update(str(photos / "0.png"), metadata={"checked": "yes"})

    assert client.index(photos / "0.png", metadata={"run": "2"}, progress=Meddler()).updated == 1
    assert client.get(str(photos / "0.png")).metadata == {"checked": "yes", "run": "2"}
    assert shows(client, 40) == [str(photos / "0.png")]


def test_pruning_keeps_to_the_given_folder_and_to_the_users_own_files(client, photos, tmp_path, monkeypatch):
    neighbour = write_pictures(tmp_path / "photos2", 2, first=6)
    client.index([photos, neighbour])
    client.add(picture(0), id=str(photos / "upload.png"))
    with monkeypatch.context() as patch:
        patch.setenv("SKYCAPTION_NAMESPACE", "colleague")
        client.index(photos / "0.png")
    (photos / "0.png").unlink()
    (neighbour / "6.png").unlink()
    assert client.index(photos).removed == 0
    assert client.index(photos, prune=True, dry_run=True).removed == 1
    assert client.index(photos, prune=True).removed == 1
    assert client.get(str(photos / "0.png")).namespace == "colleague"
    assert names(client) == [*(f"{seed}.png" for seed in range(8)), "upload.png"]


def test_pruning_spares_what_looks_like_a_disk_that_is_not_mounted(client, photos):
    mounted = write_pictures(photos / "disk" / "flight", 2, first=6)
    client.index(photos)
    shutil.rmtree(mounted)
    report = client.index(photos, prune=True)
    assert (report.removed, [skipped.source for skipped in report.skipped]) == (0, [str(mounted)])
    shutil.rmtree(photos)
    with pytest.raises(NotFoundError):
        client.index(photos, prune=True)
    photos.mkdir()
    with pytest.raises(InvalidInputError, match="not mounted"):
        client.index(photos, prune=True)
    assert client.status().sources == 8


def test_captions_and_metadata_are_added_without_captioning_and_outlive_later_runs(client, photos):
    client.index(photos, metadata={"site": "north"})
    report = client.index(photos, captions={"PHOTOS\\3.tif": ["a flooded quarry"], "absent.png": ["x"]})
    assert counts(report) == (0, 1, 5, 0)
    (photos / "3.png").write_bytes(picture(50))
    client.index(photos, metadata={"year": "2024"})
    hit = client.search("flooded quarry", mode="wmd")[0]
    assert (hit.source, hit.caption) == (str(photos / "3.png"), "a flooded quarry")
    assert hit.metadata == {"site": "north", "year": "2024"}


def test_a_name_in_the_captions_that_fits_two_images_or_none_stops_the_run(client, photos):
    write_pictures(photos / "other", 1)
    with pytest.raises(InvalidInputError, match="could be"):
        client.index(photos, captions={"0.png": ["a quarry"]})
    with pytest.raises(InvalidInputError, match="No name in the captions"):
        client.index(photos, captions={"elsewhere/1.png": ["a quarry"]})
