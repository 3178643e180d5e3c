"""Windows that are drawn from the pictures of tiles."""

import numpy as np
import pytest
from PIL import Image

from matcher_svc.grid.drawing import Picture, draw
from matcher_svc.index import warping
from skycaption.errors import InvalidInputError
from skycaption.imagery import Window
from skycaption.layers.lessons import jpeg_of

GROUND = Image.fromarray(np.random.default_rng(0).integers(0, 255, (8, 8, 3), np.uint8)).resize((256, 256))


@pytest.mark.parametrize("zoom", [0.35, 1, 2.8])
def test_tiles_and_a_sheet_that_is_upside_down_join_with_no_seam(zoom):
    upside_down = np.array([(-1, 0, 0), (0, -1, 0), (256, 256, 1)], np.float64)
    pictures = [
        Picture(jpeg_of(GROUND.crop((0, y, 128, y + 128)), 98), Window(0, y, 128, 128), np.eye(3)) for y in (0, 128)
    ]
    pictures.append(
        Picture(jpeg_of(GROUND.rotate(180).crop((0, 0, 128, 256)), 98), Window(0, 0, 128, 256), upside_down)
    )
    side = int(200 * zoom)
    drawn = np.asarray(draw(pictures, (30, 40), zoom, (side, side)), int)
    expected = np.asarray(GROUND.resize((side, side), box=(30, 40, 30 + side / zoom, 40 + side / zoom)), int)
    assert np.abs(drawn - expected).mean() < 3
    assert np.abs(drawn - expected).max() < 40


@pytest.mark.parametrize("seed", range(4))
def test_a_warp_is_pillows_bicubic_one_at_any_turn_and_draws_only_what_is_shown(seed):
    random = np.random.default_rng(seed)
    picture, shown = random.integers(0, 256, (30, 40, 4), np.uint8), random.random((30, 40)) < 0.8
    back = np.vstack([random.normal(0, 0.4, (2, 2)), (20, 15)])
    canvas, how = np.zeros((50, 60, 3), np.uint8), ((60, 50), Image.Transform.AFFINE, back.T.ravel().tolist())
    warping.warp(warping.padded(picture), shown, back / (40, 30), np.array([0, 0, 60, 50]), canvas)
    expected = np.asarray(Image.fromarray(picture[..., :3]).transform(*how, Image.Resampling.BICUBIC), int)
    drawn = np.asarray(Image.fromarray(shown).transform(*how))
    assert drawn.sum() > 100
    assert abs(canvas - expected * drawn[..., None]).max() <= 1


def test_a_picture_that_is_no_jpeg_is_refused():
    with pytest.raises(InvalidInputError, match="not a whole JPEG"):
        draw([Picture(b"words", Window(0, 0, 8, 8), np.eye(3))], (0, 0), 1, (8, 8))
