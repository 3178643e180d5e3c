"""The search page, in Chromium."""

import base64
import csv
import json
import re
from statistics import mean

import pytest
from playwright.sync_api import expect

from skycaption.client.queries import ItemId
from tests.support.browser import PHONE, ranking_after, search, send_file, shown_ids
from tests.support.rasters import encode
from tests.support.site import ITEMS, MARKUP, READER
from tests.support.tiny_model import draw_scene

PAGE = 40


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def numbers(locator):
    return [float(text.replace("\N{MINUS SIGN}", "-").rstrip("%")) for text in locator.all_inner_texts()]


def test_the_link_signs_in_and_leaves_its_token_in_no_address_or_cookie(page, site, visits):
    search(page, "boats")
    addresses = page.evaluate("navigation.entries().map(entry => entry.url)")
    assert addresses == [site.url, f"{site.url}?q=boats"]
    assert not [url for url in visits.requests if site.token in url]
    assert page.context.cookies() == []
    other_tab = page.context.new_page()
    other_tab.goto(f"{page.url}#token=from-an-earlier-run")
    expect(other_tab.locator(".card a")).to_have_count(PAGE)


def test_a_shared_search_asks_for_a_key_and_then_shows_the_same_hits(site, visits):
    page = visits.open(f"{site.url}?q=boats&mode=wmd")
    page.get_by_label("Key").fill("a-guess")
    button(page, "Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("does not know that key")
    page.get_by_label("Key").fill(READER)
    assert ranking_after(page, button(page, "Sign in").click) == site.ranking("boats", mode="wmd", k=PAGE)
    button(page, "Sign out").click()
    expect(page.get_by_label("Key")).to_be_focused()


def test_the_first_view_counts_the_archive_and_its_subjects_are_searches(page, site):
    assert numbers(page.locator(".figures dd")) == [ITEMS, ITEMS, ITEMS - 1, ITEMS - 1]
    expect(page.locator(".figures")).to_contain_text("1 May 2024 to 9 May 2024")
    expect(page.locator("#map .coverage").first).to_be_visible()
    subject = page.locator(".subjects strong").first
    text = subject.inner_text()
    assert ranking_after(page, subject.click) == site.ranking(text, k=PAGE)


def test_the_grid_shows_previews_and_captions_and_grows_as_it_is_scrolled(page, site):
    hits = site.client.search("green trees", k=ITEMS)
    assert len(search(page, "green trees")) == PAGE
    (best,) = site.client.get_items([hits[0].id], previews=True)
    expect(page.locator(".card img").first).to_have_attribute(
        "src", f"data:image/jpeg;base64,{base64.b64encode(best.preview).decode()}"
    )
    expect(page.locator(".card .caption").first).to_contain_text(hits[0].caption)
    page.locator("#end").scroll_into_view_if_needed()
    expect(page.locator("#end")).to_have_text("That is everything.")
    assert shown_ids(page) == [hit.id for hit in hits]


def test_an_opened_hit_shows_the_transport_plan_and_the_parts_of_its_score(page, site):
    query = "Trees, trees in a green forest near zebras"
    hits = site.client.search(query, k=PAGE)
    position, hit = next((position, hit) for position, hit in enumerate(hits) if len(hit.flows) > 1)
    search(page, query)
    page.locator(".card a").nth(position).click()
    bands = page.locator(".flows path:not(.rest)")
    drawn = bands.evaluate_all("all => all.map(b => [b.textContent, Number(b.getAttribute('d').match(/v([^C]+)/)[1])])")
    thickness = {tuple(title.split(":")[0].split(" to ")): size for title, size in drawn}
    shares = {(flow.query_word, flow.caption_word): flow.share for flow in hit.flows}
    scale = sum(thickness.values()) / sum(shares.values())
    assert thickness == pytest.approx({pair: share * scale for pair, share in shares.items()})
    assert numbers(page.locator(".ours .rest .share")) == pytest.approx([100 * (1 - sum(shares.values()))], abs=0.51)
    marked = page.locator(".sentences p").first.locator("mark").all_inner_texts()
    assert {word.lower() for word in marked} == {flow.query_word for flow in hit.flows}

    assert numbers(page.locator(".sum strong")) == pytest.approx(
        [hit.score, hit.cosine, hit.cosine - hit.score], abs=6e-4
    )
    times = float(re.search(r"The penalty is ([\d.]+) times", page.locator(".parts").inner_text())[1])
    assert times * hit.wmd == pytest.approx(hit.cosine - hit.score, rel=0.05)
    expect(page.locator(".theirs .rest")).to_have_text("its other words")
    by_appearance = hit.cosine - mean(other.cosine for other in hits[position + 1 :])
    lead = hit.score - mean(other.score for other in hits[position + 1 :])
    assert numbers(page.locator(".part small")) == pytest.approx([by_appearance, lead - by_appearance], abs=6e-4)

    page.goto(page.url.split("&hit")[0] + f"&mode=visual&hit={hit.id}")
    expect(page.locator(".why")).to_contain_text("The caption played no part.")
    expect(page.locator(".flows, mark")).to_have_count(0)


@pytest.mark.parametrize("way", ["drop", "paste", "pick"])
def test_an_image_is_a_query_and_its_caption_can_be_edited(page, site, way):
    image = encode(draw_scene("town", 50), "PNG")
    file = {"name": "query.png", "mimeType": "image/png", "buffer": image}
    give = (lambda: page.set_input_files("#file", file)) if way == "pick" else (lambda: send_file(page, way, image))
    wanted = site.ranking(image=image, k=PAGE)
    assert ranking_after(page, give) == wanted
    assert ranking_after(page, page.reload) == wanted
    caption = page.get_by_label("The image seems to show")
    expect(caption).to_have_value(site.client.caption(image)[0].text)
    caption.fill("white snow")
    name, examples = ("Words and image", [image]) if way == "drop" else ("Search these words", [])
    assert ranking_after(page, button(page, name).click) == site.ranking("white snow", images=examples, k=PAGE)


def test_a_large_image_is_reduced_and_a_file_that_is_no_image_is_explained(page, site):
    large = encode(draw_scene("desert", 7, side=1200), "PNG")
    with page.expect_request("**/api/v1/search") as sent:
        send_file(page, "drop", large)
    assert len(sent.value.post_data) < len(large) / 2
    expect(page.locator(".card .name").first).to_contain_text("desert_")
    send_file(page, "drop", b"II*\0", "scene.tif")
    expect(page.get_by_role("alert")).to_contain_text("scene.tif is not a JPEG, PNG or WebP picture")


def test_more_and_less_like_this_refine_the_search_and_back_undoes_each(page, site):
    def refine(position, name):
        page.locator(".card").nth(position).hover()
        return ranking_after(page, button(page.locator(".card").nth(position), name).click)

    plain = search(page, "boats")
    more = refine(20, "More like this")
    liked, disliked = [ItemId(plain[20])], [ItemId(more[12])]
    assert plain != more == site.ranking("boats", images=liked, k=PAGE)
    assert more != refine(12, "Less like this") == site.ranking("boats", images=liked, not_images=disliked, k=PAGE)
    assert ranking_after(page, page.go_back) == more
    assert ranking_after(page, button(page, "Remove: More like").click) == plain


def test_the_cut_off_decides_the_map_the_downloads_and_the_address(page, site):
    ranked = search(page, "boats")
    page.get_by_label("Cut-off").fill("6")
    for _ in range(2):
        expect(page.locator(".card.below")).to_have_count(PAGE - 6)
        assert shown_ids(page, ".card:not(.below)") == ranked[:6]
        assert set(shown_ids(page, "#map svg[data-id]")) == {
            i.id for i in site.client.get_items(ranked[:6]) if i.footprint
        }
        page.reload()
    files = {}
    for name in ("GeoJSON", "CSV"):
        with page.expect_download() as download:
            button(page, f"Download {name}").click()
        files[download.value.suggested_filename] = download.value.path().read_text()
    assert [each["properties"]["id"] for each in json.loads(files["boats.geojson"])["features"]] == ranked[:6]
    assert [row["id"] for row in csv.DictReader(files["boats.csv"].splitlines())] == ranked[:6]


def test_a_download_is_what_the_page_showed_though_the_archive_has_changed(page, site):
    passing = site.client.add(encode(draw_scene("snow", 98), "PNG"), id="=passing", captions=["a windmill"])
    try:
        page.goto(f"{site.url}?mode=wmd")
        search(page, "a windmill")
        shown = [hit.to_json() for hit in site.client.search("a windmill", mode="wmd", k=PAGE)]
    finally:
        site.client.delete(passing)
    files = {}
    for name in ("GeoJSON", "CSV"):
        with page.expect_download() as download:
            button(page, f"Download {name}").click()
        files[name] = download.value.path().read_text(encoding="utf-8-sig")
    written = [
        each["properties"] | {"footprint": each["geometry"]} for each in json.loads(files["GeoJSON"])["features"]
    ]
    assert written == [{"rank": rank, **hit} for rank, hit in enumerate(shown, 1)]
    rows = list(csv.DictReader(files["CSV"].splitlines()))
    assert [(row["id"], float(row["score"])) for row in rows] == [(hit["id"], hit["score"]) for hit in shown]
    assert (next(iter(rows[0])), rows[0]["source"]) == ("rank", "'=passing")


def test_signing_out_leaves_nothing_in_this_tab_or_any_other(page, site, visits):
    visits.allowed_hosts.add(site.neighbour.host)
    beside, away = page.context.new_page(), page.context.new_page()
    for tab in (page, beside, away):
        tab.goto(site.url)
        tab.locator(".subjects").wait_for()
        ranking_after(tab, lambda tab=tab: send_file(tab, "drop", encode(draw_scene("town", 50), "PNG")))
    search(page, "my secret site")
    away.goto(f"http://{site.neighbour.host}/")
    button(page, "Sign out").click()
    expect(page.get_by_label("Key")).to_be_visible()
    away.go_back(wait_until="commit")
    for tab in (page, beside, away):
        expect(tab).to_have_url(site.url)
        expect(tab.get_by_label("Key")).to_be_visible()
        assert tab.evaluate("({...sessionStorage, ...localStorage})") == {}
        assert "secret" not in tab.content()
    page.get_by_label("Key").fill(READER)
    button(page, "Sign in").click()
    expect(page.locator(".subjects")).to_be_visible()
    page.go_back()
    expect(page.locator("#end")).to_contain_text("Drop it here")


def test_an_address_can_name_a_hit_beyond_the_first_page(page, site):
    page.goto(f"{site.url}?q=boats&hit={site.ranking('boats')[-1]}")
    expect(page.locator("#detail .rank")).to_have_text(str(ITEMS))
    button(page, "Close").click()
    expect(page).to_have_url(f"{site.url}?q=boats")


def test_the_keyboard_alone_searches_and_walks_through_the_hits(page):
    page.get_by_role("link", name="API").focus()
    page.keyboard.type("/boats")
    ranked = ranking_after(page, lambda: page.keyboard.press("Enter"))
    assert any(page.keyboard.press("Tab") or page.locator(".card a:focus").count() for _ in range(30))
    for key in ("ArrowRight", "Enter", "ArrowRight"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile(f"hit={ranked[2]}"))
    page.keyboard.press("Escape")
    expect(page.locator(".card a").nth(2)).to_be_focused()
    page.go_back()
    expect(page.locator(".subjects")).to_be_visible()


def test_on_a_phone_nothing_is_wider_than_the_screen(site, visits):
    page = visits.open(site.link, **PHONE)
    widths = "[document.documentElement, document.querySelector('dialog')].map(each => each.scrollWidth)"
    search(page, "boats in a blue harbour")
    for name in ("Filters", "Map"):
        button(page, name).tap()
    expect(page.get_by_label("Avoid")).to_be_visible()
    expect(page.locator("#map svg[data-id]").first).to_be_in_viewport()
    page.locator(".card a").first.tap()
    expect(page.locator(".why")).to_be_visible()
    assert page.evaluate(widths) == [PHONE["viewport"]["width"]] * 2


def test_names_captions_labels_and_queries_stay_text(page, site):
    page.goto(f"{site.url}?mode=wmd")
    search(page, f"{MARKUP} zeppelin")
    expect(page.locator(".card .name").first).to_have_text(MARKUP)
    ranking_after(
        page,
        lambda: (
            page.get_by_label("Avoid", exact=True).fill(MARKUP) or page.get_by_label("Avoid", exact=True).press("Enter")
        ),
    )
    expect(page.locator(".chip")).to_contain_text(MARKUP)
    ranking_after(page, page.go_back)
    page.locator(".card a").first.click()
    expect(page.locator(".sentences p > span:last-child")).to_have_text([f"{MARKUP} zeppelin"] * 2)
    expect(page.locator(".facts dt").last).to_have_text(MARKUP)
    expect(page.locator("b, [onerror]")).to_have_count(0)


def test_a_search_that_gives_nothing_says_what_to_do(page, site):
    for address, advice in {
        "q=...": "Give a sentence such as",
        "q=boats&since=2030-01-01": "Try a larger area or a longer span of dates",
        "q=boats&area=here": "The area is not four numbers",
        "image=in-another-tab": "Drop it here",
        f"like={'0' * 32}": "An image of this search is not in the archive",
        "q=boats&mode=wmd&not=snow": "Under “Rank by”, choose “Both”",
        "q=boats&mode=best": "Choose one under “Rank by”",
        "q=boats&since=2024-05-03&until=2024-05-01": "“From” is later than “To”",
        "q=boats" + "".join(f"&unlike={number:032}" for number in range(17)): "up to 16 images and things to avoid",
    }.items():
        page.goto(f"{site.url}?{address}")
        expect(page.locator("#end")).to_contain_text(advice)


def test_a_search_under_way_says_so_and_a_newer_one_replaces_it(page, site):
    held = []
    page.route("**/api/v1/search", lambda route: held.append(route), times=1)
    page.get_by_role("searchbox").fill("snow")
    with page.expect_request("**/api/v1/search"):
        page.get_by_role("searchbox").press("Enter")
    expect(page.locator("#summary")).to_have_text("Searching…")
    with page.expect_event("requestfailed"):
        assert search(page, "boats") == site.ranking("boats", k=PAGE)


def test_the_api_reference_works_offline_with_the_pages_key(page):
    page.get_by_role("link", name="API").click()
    page.get_by_text("Count what the archive holds").click()
    for name in ("Try it out", "Execute"):
        button(page, name).click()
    expect(page.locator(".live-responses-table")).to_contain_text(f'"items": {ITEMS}')
