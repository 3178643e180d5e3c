"""Footprints as an array agree with the checks and bounds of one at a time."""

import json

import numpy as np
import shapely

from skycaption.common.v1.archive_pb2 import Place
from skycaption.errors import InvalidInputError
from skycaption.ingest.footprints import are_plainly_valid, bounds_of
from skycaption.rpc import checks


def is_valid(footprint):
    try:
        checks.place(Place(footprint=footprint))
    except InvalidInputError:
        return False
    return True


def test_a_plainly_valid_footprint_is_valid_and_has_the_bounds_of_its_geometry():
    random = np.random.default_rng(0)
    rings = [random.uniform(-1, 1, (4, 2)) * (200, 100) for _ in range(300)]
    rings += [random.integers(0, 3, (4, 2)) * 1.0 for _ in range(100)]
    plain = [json.dumps({"type": "Polygon", "coordinates": [ring[[0, 1, 2, 3, 0]].tolist()]}) for ring in rings]
    assert are_plainly_valid(plain).tolist() == list(map(is_valid, plain))
    good = next(filter(is_valid, plain))
    others = [good.replace(" ", ""), '{"type": "Point", "coordinates": [1, 2]}']
    assert not are_plainly_valid([*others, "", f"{good} x", good.replace("]]]", "1]]]")]).any()
    expected = [*shapely.bounds(shapely.from_geojson([*plain, *others])).tolist(), [None] * 4]
    assert list(map(list, zip(*bounds_of([*plain, *others, ""]), strict=True))) == expected
