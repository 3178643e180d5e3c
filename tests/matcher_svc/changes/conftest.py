import pytest

from skycaption import Client, Tiling
from tests.support.flights import fly, landscape, paint, relit

TILING = Tiling("32m")


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    """In 2024 a town stands in the forest at 128,64, and the lake is sand. That flight is two unlike sheets."""
    folder = tmp_path_factory.mktemp("flights")
    later = relit(paint(paint(landscape(), "town", 128, 64, 64, 48), "desert", 16, 16, 48, 48))
    fly(folder / "2022.tif", landscape(), "2022-06-01")
    fly(folder / "2024-west.tif", later, "2024-05-03", metres=0.5, part=(0, 0, 150, 160), error=(2, -1))
    fly(folder / "2024-east.tif", later, "2024-05-03", metres=0.8, part=(150, 0, 106, 160), crs="EPSG:4326")
    return folder


@pytest.fixture(scope="module")
def surveyed(flights, tiny, tmp_path_factory):
    with Client.local(tmp_path_factory.mktemp("surveyed") / "archive", model=tiny) as client:
        client.index(flights, tiling=TILING)
        yield client
