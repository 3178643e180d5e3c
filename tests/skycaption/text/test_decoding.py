import json

import pytest
from shapely.geometry import box, mapping, shape

from skycaption.errors import InvalidInputError
from skycaption.imagery import find_images
from skycaption.layers.areas import parse_area
from skycaption.text.decoding import decode, read_text
from tests.support.rasters import encode, noise, opened

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
WESTERN = [
    "",
    "é",
    "a.jpg;forêt près d'un étang",
    "Größe",
    "¿año?",
    "“boats” — 5 m² €3 ±2°",
    "x" * 9000 + "é" + "y" * 9000,
]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_western_text_is_the_same_however_it_was_saved(encoding):
    assert [decode(text.encode(encoding)) for text in WESTERN] == WESTERN


@pytest.mark.parametrize("encoding", ENCODINGS[:3])
def test_other_scripts_are_read_as_unicode(encoding):
    texts = ["港.jpg,a quay", "a,лодки в порту", "a,قوارب", "a,🚤"]
    assert [decode(text.encode(encoding)) for text in texts] == texts


def test_what_is_not_text_is_refused_with_a_remedy(tmp_path):
    (tmp_path / "a.xls").write_bytes(b"\xd0\xcf\x11\xe0\x81\x8d\x90")
    with pytest.raises(InvalidInputError, match="Save it as UTF-8"):
        read_text(tmp_path / "a.xls")


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_areas_catalogs_and_sidecars_are_decoded_alike(tmp_path, encoding):
    def save(name, text):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return str(tmp_path / name)

    (tmp_path / "forêt.png").write_bytes(encode(noise(8, 8), "PNG"))
    feature = {
        "type": "Feature",
        "id": "é",
        "geometry": mapping(box(1, 2, 3, 4)),
        "assets": {"a": {"href": "forêt.png"}},
    }
    item = save("item.json", json.dumps(feature, ensure_ascii=False))
    save("forêt.pgw", "0.25\r\n0\r\n0\r\n-0.25\r\n1.125\r\n3.875\r\n")
    save("forêt.prj", "EPSG:4326")
    assert shape(parse_area(item)).bounds == (1, 2, 3, 4)
    (location,) = find_images([item])
    with opened(location.name) as reader:
        assert shape(reader.footprint()).bounds == pytest.approx((1, 2, 3, 4))
