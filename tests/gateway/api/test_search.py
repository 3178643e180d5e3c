import io

import numpy as np
import ot
import pytest
from PIL import Image

from encoder_svc.model import TextModel
from skycaption import Client, Filter, ItemId, Tiling
from skycaption.common.v1.archive_pb2 import ItemParts
from skycaption.errors import InvalidInputError, NotFoundError
from skycaption.gateway.v1.gateway_pb2 import ListItemsRequest
from skycaption.model import ModelFolder
from skycaption.modes import Mode
from skycaption.text.bags import mixture
from tests.support.pictures import picture
from tests.support.tiny_model import SCENES, draw_scene

CAPTIONS = ["boats in a harbour", "planes at an airport", "a river with a bridge", "green trees in a forest"]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def filled(request, tmp_path_factory, tiny):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "postgresql":
            patch.setenv("SKYCAPTION_DATABASE_URL", request.getfixturevalue("postgres").new_database())
        client = Client.local(tmp_path_factory.mktemp("filled"), model=tiny)
    with client:
        for number in range(24):
            captions = CAPTIONS[number : number + 1]
            folder = ["north", "North", "northwest"][number % 3]
            client.add(
                picture(number % 20), id=f"{folder}/{number}", metadata={"odd": str(number % 2)}, captions=captions
            )
        yield client


def ranking(hits):
    return [(hit.id, hit.score) for hit in hits]


@pytest.mark.parametrize("mode", ["hybrid", "wmd", "visual"])
def test_pages_add_up_to_one_long_list_in_order_of_score_then_id(filled, mode):
    whole = filled.search("ships near a bridge", k=100, mode=mode)
    pages = [filled.search("ships near a bridge", k=5, mode=mode)]
    while token := pages[-1].next_page_token:
        pages.append(filled.search("ships near a bridge", k=5, mode=mode, page_token=token))
    assert len(whole) == 24
    assert [pair for page in pages for pair in ranking(page)] == ranking(whole)
    assert ranking(whole) == sorted(ranking(whole), key=lambda pair: (-pair[1], pair[0]))


@pytest.mark.parametrize("sentence", ["ships in a harbour", "red roofs"])
def test_scores_are_those_of_exhaustive_pot_and_plain_dot_products(filled, tiny, sentence):
    from captioner_svc.model import CaptionModel
    from tests.support.pictures import pixels

    folder = ModelFolder.open(tiny)
    words, captioner = TextModel(folder), CaptionModel(folder)
    query = words.text_query(sentence, Mode.HYBRID)

    def wmd(bag):
        ours, theirs = (np.array([*map(words.word_vectors(b.words).get, b.words)], float) for b in (query.bag, bag))
        return ot.emd2(query.bag.weights, bag.weights, np.linalg.norm(ours[:, None] - theirs, axis=2))

    listed = filled.stub.ListItems(ListItemsRequest(parts=ItemParts(vector=True))).items
    vectors = {item.id: [*item.vector, *item.traits] for item in listed}
    for hit in filled.search(sentence, k=24):
        (described,) = captioner.describe([pixels(int(hit.source.split("/")[1]) % 20)])
        parts = described.captions
        generated = wmd(mixture([words.bag(each.text) for each in parts], [each.weight for each in parts]))
        supplied = [wmd(words.bag(each.text)) for each in hit.captions if each.supplied]
        counted, distance = min([(generated, generated), *((query.emphasis.on(each), each) for each in supplied)])
        best_cell = (described.cells.key_codes @ query.cell_vector.astype(float)).max()
        cosine = np.dot(query.vector.astype(float), vectors[hit.id]) + best_cell + query.offset
        assert (hit.wmd, hit.cosine) == pytest.approx((distance, cosine), abs=1e-5)
        assert hit.score == pytest.approx(cosine - query.wmd_weight * counted, abs=1e-5)
        assert supplied or hit.match == pytest.approx(1 / (1 + np.exp(-hit.score)))


@pytest.mark.parametrize("mode", ["hybrid", "wmd", "visual"])
def test_a_stored_item_finds_what_its_picture_finds(filled, mode):
    (item,) = filled.items(Filter(sources=["North/7"]))
    by_item, by_picture = (filled.search(image=each, k=24, mode=mode) for each in (item, picture(7)))
    assert {hit.id: hit.score for hit in by_item} == pytest.approx({hit.id: hit.score for hit in by_picture}, abs=2e-2)


@pytest.mark.parametrize("mode", ["hybrid", "wmd", "visual"])
def test_case_punctuation_and_spacing_change_nothing(filled, mode):
    assert filled.search("  BOATS,\tin a   Harbour?! ", mode=mode) == filled.search("boats in a harbour", mode=mode)


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_a_hit_that_is_unlikely_is_still_returned_as_nothing_close_with_no_flows(client):
    for name in ("town", "forest"):
        client.add(png(draw_scene(name, seed=99)), id=name)
    right, wrong = client.search("green trees in a forest")
    assert (right.source, right.matched_by, wrong.matched_by, wrong.flows) == ("forest", "words", "nothing close", ())
    assert right.match > 0.5 > wrong.match
    assert len(wrong.spots) == 1


@pytest.mark.parametrize("asked", [{"text": "green trees in a forest"}, {"image": png(draw_scene("forest"))}])
def test_leeway_spares_only_the_first_hit_and_changes_no_match(client, lenient, tmp_path, asked):
    with Client.local(tmp_path / "lenient", model=lenient) as other:
        for each in (client, other):
            for seed in range(3):
                each.add(png(draw_scene("town", seed)), id=str(seed))
        strict, hits = client.search(**asked), other.search(**asked)
        later = other.search(**asked, page_token=other.search(**asked, k=1).next_page_token)
        avoiding = other.search(**asked, not_texts=[SCENES["town"][1]])
    assert (strict.nothing_close, hits.nothing_close, avoiding.nothing_close) == (True, False, True)
    assert [(hit.score, hit.match) for hit in hits] == [(hit.score, hit.match) for hit in strict]
    assert [hit.matched_by for hit in (*hits[1:], *later)] == ["nothing close"] * 4


def test_a_match_means_the_same_in_visual_mode_and_beside_feedback_and_is_unknown_in_wmd_mode(filled):
    def found(**options):
        hits = filled.search("red roofs", k=24, **options)
        return {hit.id: (hit.match, hit.spots) for hit in hits if not hit.captions[0].supplied}

    assert found() == found(mode="visual") == found(image=picture(3), not_images=[picture(99)])
    assert set(found(mode="wmd").values()) == {(None, ())}


def test_an_example_picture_has_a_match_and_no_spots(filled):
    hits = filled.search(image=picture(7), k=24)
    assert (hits[0].source, {hit.spots for hit in hits}) == ("North/7", {()})
    assert hits[0].match > 0.9 > hits[-1].match


def test_a_hit_shows_the_words_that_matched(filled):
    hit = filled.search("harbour boats", mode="wmd")[0]
    assert (hit.caption, hit.matched_by) == ("boats in a harbour", "words")
    assert {(flow.query_word, flow.caption_word) for flow in hit.flows} >= {("boats", "boats"), ("harbour", "harbour")}


def test_different_counts_are_never_shown_as_a_match(client, monkeypatch):
    monkeypatch.setattr("matcher_svc.search.flows.CLOSE_COSINE", -1)
    client.add(picture(0), captions=["three boats"])
    (hit,) = client.search("two boats", mode="wmd")
    pairs = {(flow.query_word, flow.caption_word) for flow in hit.flows}
    assert (hit.caption, ("boats", "boats") in pairs, ("two", "three") in pairs) == ("three boats", True, False)


def test_visual_mode_claims_no_words(filled):
    hits = filled.search("boats", mode="visual", k=24)
    assert {(hit.flows, hit.wmd) for hit in hits} == {((), None)}
    assert all(hit.matched_by == ("appearance" if hit.match >= 0.5 else "nothing close") for hit in hits)


def test_a_picture_gives_the_same_hits_as_bytes_or_as_a_file_and_finds_itself(filled, tmp_path):
    (file := tmp_path / "query.png").write_bytes(picture(7))
    hits = filled.search(image=file, mode="visual")
    assert list(hits) == list(filled.search(image=picture(7), mode="visual"))
    assert hits[0].source == filled.search(image=ItemId(hits[0].id), mode="visual")[0].source == "North/7"
    assert hits.example_captions[0].text == filled.caption(file)[0].text


def test_an_item_as_an_example_ranks_as_its_picture_does(filled):
    items = [item for item in filled.items() if int(item.source.split("/")[1]) < 8]
    for item in items:
        by_item, by_picture = (
            filled.search(image=each, mode="wmd") for each in (item, picture(int(item.source.split("/")[1])))
        )
        assert [hit.score for hit in by_item] == pytest.approx([hit.score for hit in by_picture], abs=1e-9)


def test_filters_apply_before_the_top_k(filled):
    everything = filled.search("boats", k=24)
    wanted = Filter(metadata={"odd": "1"}, sources=["north"])
    expected = [hit for hit in everything if hit.source in ("north/3", "north/9", "north/15", "north/21")]
    assert ranking(filled.search("boats", k=3, filter=wanted)) == ranking(expected[:3])
    assert not filled.search("boats", filter=Filter(sources=["n_rth", "%"]))
    assert not filled.search("boats", filter=Filter(namespace="someone else"))


def test_min_score_keeps_exactly_the_hits_that_reach_it(filled):
    everything = filled.search("boats", k=24)
    cut = everything[6].score
    assert ranking(filled.search("boats", k=24, min_score=cut)) == ranking(
        hit for hit in everything if hit.score >= cut
    )


def test_examples_and_things_to_avoid_move_the_vector_and_leave_the_words(filled):
    def parts(**refinement):
        hit = next(hit for hit in filled.search("boats", k=24, **refinement) if hit.source == "North/7")
        return hit.cosine, hit.wmd

    plain, liked, avoided = parts(), parts(image=picture(7)), parts(not_images=[picture(8)])
    assert avoided[0] < plain[0] < liked[0]
    assert avoided[1] == plain[1] == liked[1]


def test_overlapping_tiles_do_not_crowd_a_list_however_it_is_paged(client, tmp_path):
    (file := tmp_path / "scene.png").write_bytes(picture(0, size=400))
    client.index(file, tiling=Tiling("100px", overlap=0.5))
    every = client.search("field", k=100, keep_overlaps=True)
    expected = client.search("field", k=100)
    pages = [client.search("field", k=3)]
    while token := pages[-1].next_page_token:
        pages.append(client.search("field", k=3, page_token=token))
    assert len(every) == 49 > len(expected) >= 16
    assert set(ranking(expected)) < set(ranking(every))
    assert [pair for page in pages for pair in ranking(page)] == ranking(expected)


@pytest.mark.parametrize("mode", ["hybrid", "wmd", "visual"])
def test_tiles_that_overlap_only_to_fit_their_scene_are_all_listed(client, tmp_path, mode):
    (file := tmp_path / "scene.png").write_bytes(picture(0, size=705))
    client.index(file, tiling=Tiling("100px"))
    assert len(client.search("field", k=100, mode=mode)) == 64


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "no words"),
        ({"text": " ?! "}, "no words"),
        ({"text": "boat " * 257}, "more than 256 words"),
        ({"text": "x" * 2001}, "2,000 characters"),
        ({"text": "boats", "k": 1001}, "from 1 to 1,000"),
        ({"text": "boats", "k": 0}, "from 1 to 1,000"),
        ({"text": "boats", "mode": "best"}, "not a mode"),
        ({"text": "boats", "min_score": float("nan")}, "not a number"),
        ({"text": "boats", "page_token": "é"}, "page token"),
        ({"text": "boats", "not_texts": ["cars"], "mode": "wmd"}, "one sentence or one image"),
        ({"images": [b""] * 17}, "17 examples"),
        ({"image": ItemId("nonsense")}, "not an item's id"),
        ({"text": "boats", "filter": Filter(areas=[{"type": "Point", "coordinates": [0, 0]}])}, "Polygon"),
    ],
)
def test_a_bad_search_is_refused_with_its_cause(filled, arguments, cause):
    with pytest.raises(InvalidInputError, match=cause):
        filled.search(**arguments)


def test_a_page_token_is_good_only_for_its_own_search(filled):
    with pytest.raises(InvalidInputError, match="page token"):
        filled.search("planes", page_token=filled.search("boats").next_page_token)


def test_searching_a_missing_archive_does_not_make_one(client, archive):
    with pytest.raises(NotFoundError, match="skycaption index"):
        client.search("boats", mode="wmd")
    assert not archive.exists()
