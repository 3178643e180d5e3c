from dataclasses import replace

import numpy as np
import pytest
import shapely

from matcher_svc.index import Index, Scope, outline_of, segment, state
from tests.matcher_svc.index.world import World
from tests.support.shapes import LATTICES, Shapes, passing


def outline(shape):
    return outline_of(shapely.to_geojson(shape))


@pytest.mark.parametrize("lattice", LATTICES)
def test_narrowing_equals_the_plain_predicate_through_changes_and_snapshots(lattice, tmp_path, monkeypatch):
    for module in (segment, state):
        monkeypatch.setattr(module, "MAX_ROWS", 300)
    world, shapes, index, held = World(0), Shapes(0, lattice), Index(), {}
    random, query, bag = shapes.random, world.query("visual"), world.bag()
    times = [None, None, -2, -1, 0, 1, 2]
    for revision, count in enumerate([1, 4, 17, 400, 0, 60, 200], 1):
        removed, added = random.choice(12, 3).tolist(), []
        held = {key: each for key, each in held.items() if each[0] not in removed}
        for source in random.choice(12, count).tolist():
            footprint, time = shapes.footprint(), random.choice(times)
            added.append(replace(world.entry(source, [bag]), time=time, outline=outline(footprint)))
            held[added[-1].key] = source, footprint, time
        index.apply(revision, world.words, removed, added)
        if revision % 2:
            index.save(tmp_path / "index", "tag")
            index = Index.load(tmp_path / "index", "tag")

        for _ in range(25):
            sources = random.choice(12, 8) if random.random() < 0.2 else None
            since, before = random.choice(times + [None] * 5, 2)
            areas = [shapes.area() for _ in range(random.choice([0, 1, 1, 1, 2]))]
            narrowed, untested = index.narrowed(Scope(sources, since, before, tuple(map(outline, areas))))
            found = {match.key for match in narrowed.search(query, 1000).matches}
            items = {key: place for key, (source, *place) in held.items() if sources is None or source in sources}
            assert (found, *untested) == passing(items, since, before, areas)
            assert len(narrowed) == len(found)


def test_a_point_one_bit_off_a_slanting_edge_is_on_the_right_side_of_it():
    world, steps = World(0), np.ndindex(16, 16)
    points = {key: 0.5 + np.array(step) * 2.0**-53 for key, step in enumerate(steps, 1)}
    index = world.index([replace(world.entry(1, [world.bag()]), outline=np.array([at, at])) for at in points.values()])
    below_the_diagonal = np.array([(-12.0, -12.0), (24.0, -12.0), (24.0, 24.0), (-12.0, -12.0)])
    narrowed, _ = index.narrowed(Scope(areas=(below_the_diagonal,)))
    found = {match.key for match in narrowed.search(world.query("visual"), 1000).matches}
    assert found == {key for key, (x, y) in points.items() if y <= x}
