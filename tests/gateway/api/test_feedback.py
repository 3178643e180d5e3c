"""What a person says of hits must hold."""

from dataclasses import replace

import numpy as np
import pytest

from matcher_svc.search import feedback
from skycaption import Client, Tiling
from skycaption.errors import InvalidInputError
from tests.support.flights import landscape
from tests.support.rasters import encode
from tests.support.tiny_model import SCENES, draw_scene

EACH = 5
ITEMS = EACH * len(SCENES)


def scene(name, seed):
    return encode(draw_scene(name, seed), "PNG")


@pytest.fixture(scope="module")
def filled(tmp_path_factory, tiny):
    with Client.local(tmp_path_factory.mktemp("feedback") / "archive", model=tiny) as client:
        for name in SCENES:
            for seed in range(EACH):
                client.add(scene(name, seed), id=f"{name}/{seed}")
        client.add(scene("harbour", 0), id="copy")
        yield client


def scores(client, *arguments, **options):
    return {hit.source: hit.score for hit in client.search(*arguments, k=100, **options)}


@pytest.mark.parametrize("mode", ["hybrid", "visual"])
def test_a_rejected_item_never_returns_nor_does_its_copy(filled, mode):
    rejected = []
    for _ in range(4):
        rejected.append(filled.search("boats", k=1, not_images=rejected, mode=mode)[0])
        left = scores(filled, "boats", not_images=rejected, mode=mode)
        assert left.keys().isdisjoint(each.source for each in rejected)
    everything = scores(filled, "boats").keys()
    assert everything - scores(filled, "boats", not_images=[scene("harbour", 0)], mode=mode).keys() == {
        "copy",
        "harbour/0",
    }


@pytest.mark.parametrize("mode", ["hybrid", "visual"])
def test_a_rejected_thing_does_not_return_on_an_overlapping_tile(client, tmp_path, mode):
    (file := tmp_path / "lake.png").write_bytes(encode(landscape(160, 128), "PNG"))
    client.index(file, tiling=Tiling("64px", overlap=0.75))
    best = client.search("boats", k=1, mode=mode)[0]

    def shows_it_again(hit):
        at, own = best.window, hit.window
        if hit.spots and hit.match >= 0.5:
            return all(0 <= spot.x - at.x < 64 and 0 <= spot.y - at.y < 64 for spot in hit.spots)
        return max(64 - abs(own.x - at.x), 0) * max(64 - abs(own.y - at.y), 0) >= 64**2 / 2

    assert sum(map(shows_it_again, client.search("boats", k=100, mode=mode, keep_overlaps=True))) > 2
    for keep_overlaps in (False, True):
        search = {"text": "boats", "not_images": [best], "mode": mode, "keep_overlaps": keep_overlaps}
        left = list(client.search(**search, k=100))
        assert left
        assert not any(map(shows_it_again, left))
        first = client.search(**search, k=2)
        assert [*first, *client.search(**search, k=100, page_token=first.next_page_token)] == left


def test_a_further_thing_to_avoid_raises_nothing(filled):
    steps = [{}, {"not_images": [scene("town", 9)]}, {"not_images": [scene("town", 9), scene("snow", 9)]}]
    steps += [steps[-1] | {"not_texts": ["sand"]}, steps[-1] | {"not_texts": ["sand", "planes"]}]
    table = np.array([[value for _, value in sorted(scores(filled, "boats", **step).items())] for step in steps])
    changes = np.diff(table, axis=0)
    # What is wholly unlike the thing to avoid moves by no more than float32's rounding.
    assert (changes < 1e-6).all()
    assert (changes.min(1) < -0.01).all()


@pytest.mark.parametrize("mode", ["hybrid", "visual"])
def test_what_a_sentence_rules_out_is_avoided_and_the_reading_is_told(filled, mode):
    hits = filled.search("Green trees, without boats", not_texts=["sand"], mode=mode, k=100)
    assert hits.hits == filled.search("green trees", not_texts=["sand", "boats"], mode=mode, k=100).hits
    assert hits.notes == ("Read as 'green trees', avoiding 'boats'.",)
    assert filled.search('green trees "without boats"', mode=mode).notes == ()


def test_a_negation_that_cannot_be_followed_is_refused(filled):
    with pytest.raises(InvalidInputError, match="only what to avoid"):
        filled.search("no boats")
    with pytest.raises(InvalidInputError, match="cannot avoid things"):
        filled.search("trees with no boats", mode="wmd")


def test_a_list_with_a_good_hit_in_it_is_not_said_to_have_nothing_close(filled):
    hits = filled.search("green trees", image=scene("harbour", 0), k=100)
    weak = tuple(hit for hit in hits if hit.match < 0.5)
    assert replace(hits, hits=weak).nothing_close
    assert not replace(hits, hits=(weak[0], max(hits, key=lambda hit: hit.match))).nothing_close


def test_avoiding_words_gives_the_odds_of_one_and_not_the_other(filled):
    wanted, avoided = ({hit.id: hit.match for hit in filled.search(text, k=100)} for text in ("green trees", "boats"))
    for hit in filled.search("green trees", not_texts=["boats"], k=100):
        chance = wanted[hit.id] * (1 - avoided[hit.id])
        assert (hit.match, 1 / (1 + np.exp(-hit.score))) == pytest.approx((chance, chance), rel=1e-5)


def test_the_moves_add_up_to_the_change_in_score(filled):
    plain = scores(filled, "boats")
    liked = filled.search("green trees", k=1)[0]
    hits = filled.search(
        "boats", images=[liked, scene("snow", 9)], not_texts=["sand"], not_images=[scene("town", 9)], k=100
    )
    for hit in hits:
        assert [(move.name, move.avoided) for move in hit.moved_by] == [
            (liked.id, False),
            ("picture 2", False),
            ("sand", True),
            ("picture 1", True),
        ]
        assert plain[hit.source] + sum(move.by for move in hit.moved_by) == pytest.approx(hit.score, abs=1e-4)
    lowered_most = min(hits, key=lambda hit: hit.moved_by[3].by)
    assert lowered_most.source.startswith("town/")


def test_pages_and_cut_offs_are_exact_however_little_is_read_at_once(filled, monkeypatch):
    search = {"text": "boats", "not_texts": ["harbour"], "not_images": [scene("forest", 0)]}
    everything = list(filled.search(**search, k=100))
    assert len(everything) == ITEMS
    monkeypatch.setattr(feedback, "_LEAST_AT_ONCE", 1)
    pages = [filled.search(**search, k=2)]
    while token := pages[-1].next_page_token:
        pages.append(filled.search(**search, k=2, page_token=token))
    assert [hit for page in pages for hit in page] == everything
    assert list(filled.search(**search, k=100, min_score=everything[6].score)) == everything[:7]
