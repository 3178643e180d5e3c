"""Dates from standard names, and from the user."""

from datetime import UTC, datetime

import pytest

from skycaption.client.sources import open_as_indexed
from tests.support.ingest import Notes
from tests.support.rasters import noise, tiles_of, write_raster

NAIP = "m_3009743_sw_14_060_20220611.tif"
PROCESSED = {"TIFFTAG_DATETIME": "2025:01:01 00:00:00"}


def days(client):
    return {item.source.rpartition("/")[2]: item.time and f"{item.time:%Y-%m-%d}" for item in client.items()}


@pytest.mark.parametrize(
    ("name", "time"),
    [
        (NAIP, (2022, 6, 11)),
        ("m_4207148_ne_19_h_20160706_20160914.tif", (2016, 7, 6)),
        ("22JUN11103045-S2AS_R1C1-014000000010_01_P001.TIF", (2022, 6, 11, 10, 30, 45)),
        ("IMG_PHR1B_PMS_202206111030456_ORT_6400000101-1_R1C1.TIF", (2022, 6, 11, 10, 30, 45)),
        ("20220611_103045_ssc4_u0001_visual.tif", (2022, 6, 11, 10, 30, 45)),
        ("Ortho_RGB_P00012345_20220611_20220611_20cm_res.tif", (2022, 6, 11)),
        ("ortho_1-1_hn_s_tx453_2022_1.tif", (2022, 1, 1)),
        ("swissimage-dop10_2021_2600-1200_0.1_2056.tif", (2021, 1, 1)),
        ("dop10rgbi_32_356_5645_1_nw_2023.tif", (2023, 1, 1)),
        ("75-2021-0645-6865-LA93-0M20-E080.tif", (2021, 1, 1)),
        ("m_3009743_sw_14_060_20221341.tif", (2025, 1, 1)),
        ("sheet_20100512.tif", (2025, 1, 1)),
    ],
)
def test_a_standard_name_outranks_the_time_of_processing(tmp_path, name, time):
    assert tiles_of(write_raster(tmp_path / name, noise(8, 8), tags=PROCESSED))[0].time == datetime(*time, tzinfo=UTC)


def test_a_file_that_was_indexed_without_its_names_date_gets_it_with_no_new_captions(client, tmp_path, monkeypatch):
    file = write_raster(tmp_path / NAIP, noise(64, 64))
    with monkeypatch.context() as patch:
        patch.setattr("skycaption.imagery.discovery.products._SURVEYS", {})
        client.index(file)
    open_as_indexed(client.stub, str(file), client.namespace).close()
    assert days(client) == {NAIP: None}
    assert (client.index(file).captioned_tiles, days(client)) == (0, {NAIP: "2022-06-11"})
    assert client.index(file).unchanged == 1


def test_a_given_date_goes_only_to_what_lacks_one_and_stays_until_it_is_corrected(client, web):
    swiss, folder = "swissimage-dop10_2021_2600-1200_0.1_2056.tif", web.folder / "flight"
    folder.mkdir()
    for seed, name in enumerate(("bare.tif", NAIP, swiss, "../far.tif")):
        write_raster(folder / name, noise(64, 64, seed))
    everything = [folder, f"{web.url}/far.tif"]
    client.index(everything)
    for day in ("2021-08-30", "2021-08-31"):
        assert client.index(everything, date=day, progress=(notes := Notes())).captioned_tiles == 0
        assert notes.heard == {str(folder / NAIP): "it has a date of its own, so --date is not used"}
        assert client.index(everything).unchanged == 4
        assert days(client) == {"bare.tif": day, NAIP: "2022-06-11", swiss: day, "far.tif": day}
    open_as_indexed(client.stub, str(folder / "bare.tif"), client.namespace).close()
    (folder / "bare.tif").rename(folder / "moved.tif")
    assert (client.index(folder).captioned_tiles, days(client)["moved.tif"]) == (0, day)
