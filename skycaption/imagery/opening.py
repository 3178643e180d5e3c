"""Choosing the decoder for an image, and putting its pixels, place and time together."""

from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from io import BytesIO
from typing import TYPE_CHECKING

from skycaption.errors import UnreadableImageError
from skycaption.imagery.decode.canvas import Canvas, upright
from skycaption.imagery.decode.pictures import PictureCanvas
from skycaption.imagery.decode.tags import Tags
from skycaption.imagery.discovery.clouds import cloud_mask_of
from skycaption.imagery.discovery.products import survey_date, time_in_name
from skycaption.imagery.discovery.stacks import partners_of
from skycaption.imagery.earth import LonLat
from skycaption.imagery.georef.camera import camera_placement, is_photo
from skycaption.imagery.georef.placement import Outline, Placement
from skycaption.imagery.georef.times import time_taken, vendor_time
from skycaption.imagery.reader import Reader
from skycaption.imagery.storage import remote
from skycaption.imagery.storage.drivers import format_of
from skycaption.imagery.storage.files import open_file, plain_causes, read_file
from skycaption.imagery.storage.formats import PHONE_FORMATS, PICTURE_FORMATS, Format, identify
from skycaption.imagery.storage.sidecars import LANDSAT, VENDOR, XMP, find_sidecars
from skycaption.imagery.types import MAX_UPLOAD_BYTES, MAX_UPLOAD_PIXELS, Location, Tiling

if TYPE_CHECKING:
    from skycaption.imagery.decode.clouds import Clouds
    from skycaption.imagery.decode.gdal import Dataset

# Larger pictures are read line by line by GDAL. Up to here, decoding one whole takes at most 200 MB.
_MAX_DECODED_PIXELS = MAX_UPLOAD_PIXELS
# Imagery in JPEG at a low quality has about ten pixels to the byte.
_MAX_PIXELS_PER_BYTE = 50
_DEFAULT_TILING = Tiling()
_UPLOAD = Location("", "")
_NO_BANDS = "the choice of bands applies only to local files and rasters"


def open_image(location: Location, tiling: Tiling = _DEFAULT_TILING) -> Reader:
    """Open a file or URL, reading only its header. A JPEG, PNG or WebP at a URL is fetched whole."""
    if location.sheet:
        from skycaption.imagery.services.sheets import SheetCanvas

        canvas = SheetCanvas(location.sheet, location.address)
        return _reader(location, canvas, Tags(), {}, None, tiling, [_NO_BANDS] * bool(tiling.bands))
    if location.remote:
        return _open_url(location, tiling)
    path = location.address
    kind = format_of(path)
    if kind not in PICTURE_FORMATS | PHONE_FORMATS:
        return _open_raster(location, kind, None, tiling)
    with ExitStack() as stack, plain_causes():
        picture = PictureCanvas(stack.enter_context(open_file(path)), Format(kind))
        pixels, sidecars = picture.size[0] * picture.size[1], find_sidecars(path)
        if kind in {Format.WEBP, *PHONE_FORMATS} and pixels > 2 * _MAX_DECODED_PIXELS:
            raise _too_many_pixels(picture, "this format cannot be read in parts, so convert it to GeoTIFF")
        alone = not (sidecars.keys() - {XMP} or partners_of(location) or cloud_mask_of(location))
        if kind in PHONE_FORMATS or (alone and pixels <= _MAX_DECODED_PIXELS and not (picture.deep or tiling.bands)):
            notes = [_NO_BANDS] * bool(tiling.bands)
            notes += ["no file beside it can place this format; convert it to JPEG"] * (not alone)
            reader = _reader(location, picture, _with_sidecar(picture.tags, sidecars), {}, None, tiling, notes)
            stack.pop_all()
            return reader
        if alone and pixels > max(_MAX_DECODED_PIXELS, picture.byte_count * _MAX_PIXELS_PER_BYTE):
            raise _too_many_pixels(picture, "it looks like a decompression bomb; if it is not, convert it to GeoTIFF")
        picture.check_end()
    return _open_raster(location, kind, picture.tags, tiling)


def decode_image(data: bytes, tiling: Tiling = _DEFAULT_TILING) -> Reader:
    """Open an upload: a JPEG, PNG or WebP within the limits. GDAL never sees it, so it can refer to nothing else."""
    if len(data) > MAX_UPLOAD_BYTES:
        raise UnreadableImageError(f"the file is over the {MAX_UPLOAD_BYTES // 2**20} MB that an upload may have")
    kind = identify(data)
    if kind not in PICTURE_FORMATS:
        raise UnreadableImageError("only JPEG, PNG and WebP can be uploaded; use `skycaption index` for other formats")
    return _decode(data, kind, tiling, _UPLOAD)


def _decode(data: bytes, kind: Format, tiling: Tiling, location: Location) -> Reader:
    picture = PictureCanvas(BytesIO(data), kind)
    if picture.size[0] * picture.size[1] > MAX_UPLOAD_PIXELS:
        raise _too_many_pixels(picture, f"over {MAX_UPLOAD_PIXELS:,} pixels, it could be a decompression bomb")
    return _reader(location, picture, picture.tags, {}, None, tiling, [_NO_BANDS] * bool(tiling.bands))


def _open_url(location: Location, tiling: Tiling) -> Reader:
    kind = identify(remote.probe(location.url()).head)
    if kind in PICTURE_FORMATS | PHONE_FORMATS and not location.partners:
        return _decode(remote.download(location.url()), kind, tiling, location)
    return _open_raster(location, kind, None, tiling)


def _open_raster(location: Location, kind: str, tags: Tags | None, tiling: Tiling) -> Reader:
    from skycaption.imagery.decode.gdal import Dataset
    from skycaption.imagery.decode.rasters import RasterCanvas
    from skycaption.imagery.georef.georeferencing import georeference

    notes: list[str] = []
    sidecars = {} if location.remote else find_sidecars(location.address)
    with ExitStack() as stack:
        dataset = Dataset(location, kind)
        stack.callback(dataset.close)
        tags = tags or dataset.tags
        notes += dataset.notes
        datasets = [dataset]
        for partner in partners_of(location):
            datasets.append(_open_partner(partner))
            stack.callback(datasets[-1].close)
        canvas = RasterCanvas(datasets, tiling.bands, location.band_names, notes)
        placement = georeference(dataset, sidecars, notes)
        metadata = _vendor_metadata(sidecars) | dataset.metadata()
        tags = _with_sidecar(tags.with_gdal(metadata).with_xmp([metadata.get("xml:XMP")]), sidecars)
        if len(datasets) > 1 and not placement:
            notes.append("its bands come from a lens each and are not aligned, so edges have coloured fringes")
        clouds = _open_clouds(location, dataset, stack, notes)
        reader = _reader(location, canvas, tags, metadata, placement, tiling, notes, clouds)
        reader.composite, reader.is_tiled = canvas.composite, canvas.is_tiled
        stack.pop_all()
        return reader


def _open_dataset(location: Location) -> "Dataset":
    from skycaption.imagery.decode.gdal import Dataset

    kind = identify(remote.probe(location.url()).head) if location.remote else None
    return Dataset(location, kind or format_of(location.address))


def _open_clouds(location: Location, image: "Dataset", stack: ExitStack, notes: list[str]) -> "Clouds | None":
    """A scene is still worth searching if its mask is of no use."""
    from skycaption.imagery.decode.clouds import Clouds

    if not (mask := cloud_mask_of(location)):
        return None
    try:
        with ExitStack() as own:
            clouds = Clouds(own.enter_context(closing(_open_dataset(mask.location))), mask.code, image)
            stack.push(own.pop_all())
            return clouds
    except UnreadableImageError as error:
        name = mask.location.name.rpartition("/")[2]
        notes.append(f"its cloud mask {name} cannot be used, so `changes` will compare cloud like ground: {error}")
        return None


def _open_partner(location: Location) -> "Dataset":
    try:
        return _open_dataset(location)
    except UnreadableImageError as error:
        raise UnreadableImageError(f"its band {location.name.rpartition('/')[2]} cannot be used: {error}") from None


def _reader(
    location: Location,
    canvas: Canvas,
    tags: Tags,
    metadata: Mapping[str, str],
    placement: Placement | None,
    tiling: Tiling,
    notes: list[str],
    clouds: "Clouds | None" = None,
) -> Reader:
    placement = placement or _by_catalog(location, canvas.size)
    photo = not placement and is_photo(tags)
    # As in any GIS, georeferencing is of the pixels as they are stored.
    if not placement:
        canvas = upright(canvas, tags.orientation)
        placement = camera_placement(tags, canvas.size, notes)
    if not placement and location.place and location.place.outline:
        placement = Outline(location.place.outline)
        notes.append("only its catalog's outline places it, so each tile has all of that as its footprint")
    centre = placement.centre(canvas.size) if placement else None
    time = location.time or _own_time(location, tags, metadata, centre, notes) or location.date
    if placement:
        notes[:] = [note for note in notes if "place is unknown" not in note]
    return Reader(canvas, tiling, placement, time, notes, photo=photo, clouds=clouds)


def _own_time(
    location: Location, tags: Tags, metadata: Mapping[str, str], centre: LonLat | None, notes: list[str]
) -> datetime | None:
    named, survey = time_in_name(location.name), survey_date(location.name)
    if survey and not named:
        named = (survey.is_year and location.date) or survey.start
    time = time_taken(tags, metadata, named, centre, notes)
    if survey and survey.is_year and time == survey.start:
        notes.append("its name gives only the year, so it is dated 1 January; --date gives the day")
    if time and location.date not in (None, time, survey and survey.start):
        notes.append("it has a date of its own, so --date is not used")
    return time


def _by_catalog(location: Location, size: tuple[int, int]) -> Placement | None:
    if not (location.place and location.place.crs):
        return None
    from affine import Affine

    from skycaption.imagery.georef.georeferencing import projected

    place = location.place
    width, height = place.size or size
    return projected(place.crs, Affine(*place.transform) @ Affine.scale(width / size[0], height / size[1]), size)


def _with_sidecar(tags: Tags, sidecars: Mapping[str, str]) -> Tags:
    return tags.with_xmp([_text_of(sidecars[XMP])]) if XMP in sidecars else tags


def _vendor_metadata(sidecars: Mapping[str, str]) -> dict[str, str]:
    times = (vendor_time(_text_of(sidecars[kind])) for kind in (LANDSAT, VENDOR) if kind in sidecars)
    return {"acquisition time": next(filter(None, times), "")}


def _text_of(path: str) -> str:
    from skycaption.text.decoding import decode

    with suppress(UnicodeError):
        return decode(read_file(path))
    return ""


def _too_many_pixels(picture: PictureCanvas, why: str) -> UnreadableImageError:
    width, height = picture.size
    return UnreadableImageError(f"it claims {width:,} by {height:,} pixels in {picture.byte_count:,} bytes: {why}")
