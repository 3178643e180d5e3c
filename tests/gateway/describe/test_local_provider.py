from base64 import b64encode

import pytest
from PIL import Image

from gateway.describe.providers.base import Search
from gateway.describe.providers.local import Local
from gateway.describe.providers.saved import SavedPages
from gateway.describe.providers.vectors import VectorCache
from skycaption.errors import InvalidInputError
from skycaption.model import ModelFolder
from tests.support.tiny_model import SCENES, draw_scene
from tests.support.websites import article


class Counting:
    def __init__(self, engine):
        self._engine, self.pictures = engine, 0

    def __getattr__(self, name):
        return getattr(self._engine, name)

    def picture_vectors(self, pictures):
        self.pictures += len(pictures)
        return self._engine.picture_vectors(pictures)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "pages").mkdir()
    return tmp_path / "pages"


@pytest.fixture
def saved(folder, tmp_path, tiny):
    return lambda: SavedPages(folder, VectorCache(tmp_path / "cache", ModelFolder.open(tiny).config.backbone))


def write_page(folder, name, scene, caption=None, source=None):
    (folder / f"{name} files").mkdir(exist_ok=True)
    Image.fromarray(draw_scene(scene)).save(folder / f"{name} files" / "a.png")
    figure = f'<img src="{source or f"{name}%20files/a.png?v=2"}" alt="{caption or SCENES[scene][1]}">'
    (folder / f"{name}.html").write_text(article("Some more words.", figure=figure))


def names(provider, engine, scene, keywords="", pages=9):
    return [page.name for page in provider.find(Search(engine, draw_scene(scene, 7), keywords, pages, 0)).pages]


def test_the_page_with_the_most_similar_image_comes_first(folder, saved, engine):
    for scene in SCENES:
        write_page(folder, scene, scene)
    provider = Local(saved())
    # Not the airport: the tiny backbone sees nothing but noise in mid grey.
    for scene in SCENES.keys() - {"airport"}:
        assert names(provider, engine, scene, pages=1) == [f"{scene}.html"]


def test_keywords_decide_between_equal_images(folder, saved, engine):
    write_page(folder, "a", "harbour", "green trees")
    write_page(folder, "b", "harbour", "several boats")
    provider = Local(saved())
    assert [names(provider, engine, "harbour", words)[0] for words in ("trees", "boats")] == ["a.html", "b.html"]


def test_the_index_follows_the_folder(folder, saved, engine):
    write_page(folder, "a", "forest")
    write_page(folder, "b", "desert")
    provider = Local(saved())
    assert names(provider, engine, "forest") == ["a.html", "b.html"]
    (folder / "a.html").unlink()
    write_page(folder, "c", "town")
    Image.fromarray(draw_scene("forest", 3)).save(folder / "b files" / "a.png")
    assert names(provider, engine, "forest") == ["b.html", "c.html"]


def test_an_image_is_looked_at_once_across_runs_unless_the_cache_is_damaged(folder, saved, engine, tmp_path):
    write_page(folder, "a", "forest")
    write_page(folder, "b", "desert")
    counting = Counting(engine)
    for _ in range(2):
        saved().images(counting)
    assert counting.pictures == 2
    next((tmp_path / "cache").rglob("*.npy")).write_bytes(b"\x93NUMPY")
    assert len(saved().images(counting)) == 2
    assert counting.pictures == 3


def test_only_images_within_the_folder_or_the_page_are_read(folder, saved, engine, site, tmp_path):
    Image.fromarray(draw_scene("snow")).save(tmp_path / "outside.png")
    (folder / "link.png").symlink_to(tmp_path / "outside.png")
    embedded = f"data:image/png;base64,{b64encode((tmp_path / 'outside.png').read_bytes()).decode()}"
    sources = ["../outside.png", "link.png", tmp_path / "outside.png", f"{site.url}/a.png", "a%00.png", "0.html"]
    for number, source in enumerate([*sources, "data:image/png;base64,x", embedded]):
        write_page(folder, str(number), "town", source=source)
    (folder / "empty.html").touch()
    assert [image.page for image in saved().images(engine)] == ["7.html"]
    assert site.asked == []


def test_a_folder_with_no_illustrated_page_is_an_error(folder, saved, engine):
    (folder / "a.html").write_text(article("Only words."))
    with pytest.raises(InvalidInputError, match="no page with an image"):
        saved().images(engine)
