"""What makers call their cloud masks, as files and as STAC assets."""

import re

from skycaption.imagery.types import CloudCode

# How a mask's name ends, the most telling first.
_ENDINGS = {
    CloudCode.SENTINEL_CLASSES: r"scl(?:[_-]\d0m)?",
    CloudCode.LANDSAT_BITS: r"qa_pixel",
    CloudCode.OLD_LANDSAT_BITS: r"bqa",
    CloudCode.HLS_BITS: r"(?<=v\d\.\d\.)fmask",
    CloudCode.PLANET_BANDS: r"udm2(?:_clip)?",
    CloudCode.PLANET_BITS: r"(?:analytic[a-z\d_]*_dn_)?udm(?:_clip)?",
    CloudCode.MAXAR_CLASSES: r"(?<=[\da-f]{16}-)clouds",
    CloudCode.ANY_VALUE: r"clouds?(?:[_-]?mask)?|clm(?:_r\d)?|msk_classi_b00",
}
NAMES = {
    code: re.compile(rf"(?:(?P<scene>.*?)[_. -])??(?:{ending})\.(?:tiff?|jp2|png|img)")
    for code, ending in _ENDINGS.items()
}
HINT = re.compile("|".join(_ENDINGS.values()), re.IGNORECASE)
_ASSETS = {"fmask": CloudCode.HLS_BITS, "cloud-mask-raster": CloudCode.MAXAR_CLASSES}


def code_of_asset(key: str) -> CloudCode | None:
    """What a STAC asset of this name holds, if it is a cloud mask."""
    key = key.lower()
    return _ASSETS.get(key) or next((code for code, name in NAMES.items() if name.fullmatch(f"{key}.tif")), None)
