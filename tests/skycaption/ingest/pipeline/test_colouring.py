"""Grey and colour-infrared imagery is named when it is indexed, and stays known as such."""

import numpy as np
import pytest

from skycaption.imagery.colouring import Colouring
from skycaption.ingest.inventory import Inventory
from tests.support.ingest import Notes
from tests.support.rasters import encode, write_raster

# Red, green, blue and near infrared.
LAWN, ROOF, ROAD = (70, 100, 60, 200), (170, 70, 75, 150), (120, 120, 125, 115)


def suburb(seed=0):
    random = np.random.default_rng(seed)
    plots = np.array([LAWN, ROOF, ROAD])[random.choice(3, (8, 8), p=(0.4, 0.2, 0.4))].repeat(16, 0).repeat(16, 1)
    return (plots + random.integers(0, 20, (128, 128, 1))).astype(np.uint8)


def colourings(client):
    return [Colouring.stored(each.message.version.settings) for each in Inventory(client.stub, "").sources()]


@pytest.mark.parametrize(
    ("bands", "colouring"), [([0, 1, 2], "natural"), ([3, 0, 1], "colour-infrared"), ([1], "grey")]
)
def test_the_colouring_is_told_and_outlives_a_rename_and_new_metadata(client, tmp_path, bands, colouring):
    file = write_raster(tmp_path / "a.tif", suburb()[..., bands])
    client.index(file, progress=(notes := Notes()))
    assert [colouring in note for note in notes.heard.values()] == [True] * (colouring != "natural")
    assert client.index(file.rename(tmp_path / "b.tif"), metadata={"a": "b"}).captioned_tiles == 0
    assert colourings(client) == [colouring]


def test_a_grey_picture_in_three_bands_of_jpeg_is_grey_until_colour_replaces_it(client, tmp_path):
    for bands, colouring in (([1, 1, 1], "grey"), ([0, 1, 2], "natural")):
        (tmp_path / "a.jpg").write_bytes(encode(suburb()[..., bands], "JPEG"))
        client.index(tmp_path / "a.jpg")
        assert colourings(client) == [colouring]
