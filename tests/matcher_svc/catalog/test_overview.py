"""The days that an archive's overview lists."""

from skycaption.gateway.v1.gateway_pb2 import GetOverviewRequest
from tests.support.rasters import utm_grid, write_raster
from tests.support.tiny_model import draw_scene


def test_each_day_in_utc_is_listed_once_and_in_order(either_store, client, tmp_path):
    (folder := tmp_path / "flights").mkdir()
    times = ["2024:05:01 23:59:59", "1962:03:04 12:00:00", "2024:05:01 00:00:00", "2024:05:02 00:00:00"]
    for number, time in enumerate(times):
        tags = {"TIFFTAG_DATETIME": time}
        write_raster(folder / f"{number}.tif", draw_scene("town", number), transform=utm_grid(1), tags=tags)
    client.index(folder)
    days = client.stub.GetOverview(GetOverviewRequest()).overview.days
    assert [(day.start.ToJsonString(), day.items, day.coverage.items) for day in days] == [
        ("1962-03-04T00:00:00Z", 1, 1),
        ("2024-05-01T00:00:00Z", 2, 2),
        ("2024-05-02T00:00:00Z", 1, 1),
    ]
