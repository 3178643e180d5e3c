"""Choosing the decoder for an image, and putting its pixels, place and time together."""

from contextlib import ExitStack
from datetime import datetime
from io import BytesIO
from pathlib import Path

from skycaption.errors import UnreadableImageError
from skycaption.imagery import remote
from skycaption.imagery.camera import Camera
from skycaption.imagery.canvas import Canvas, upright
from skycaption.imagery.formats import PICTURE_FORMATS, Format, format_of, identify, open_file, plain_causes
from skycaption.imagery.pictures import PictureCanvas, tiff_camera
from skycaption.imagery.reader import Reader
from skycaption.imagery.sidecars import find_sidecars
from skycaption.imagery.types import MAX_UPLOAD_BYTES, MAX_UPLOAD_PIXELS, Location, Tiling

# Larger pictures are read line by line by GDAL. Up to here, decoding one whole takes at most 200 MB.
_MAX_DECODED_PIXELS = MAX_UPLOAD_PIXELS
# Imagery in JPEG at a low quality has about ten pixels to the byte.
_MAX_PIXELS_PER_BYTE = 50
_DEFAULT_TILING = Tiling()


def open_image(location: Location, tiling: Tiling = _DEFAULT_TILING) -> Reader:
    """Open a file or URL, reading only its header. A JPEG, PNG or WebP at a URL is fetched whole."""
    if location.remote:
        return _open_url(location, tiling)
    path = location.address
    kind = format_of(path)
    camera = Camera()
    if kind is Format.TIFF:
        with open_file(path) as file:
            camera = tiff_camera(file)
    elif kind in PICTURE_FORMATS:
        with ExitStack() as stack, plain_causes():
            picture = PictureCanvas(stack.enter_context(Path(path).open("rb")), kind)
            pixels = picture.size[0] * picture.size[1]
            if not find_sidecars(path):
                if pixels <= _MAX_DECODED_PIXELS and not picture.deep and not tiling.bands:
                    stack.pop_all()
                    return _unreferenced(picture, picture.camera, tiling, location.time, [])
                if pixels > max(_MAX_DECODED_PIXELS, picture.byte_count * _MAX_PIXELS_PER_BYTE):
                    raise _too_many_pixels(
                        picture, "it looks like a decompression bomb; if it is not, convert it to GeoTIFF"
                    )
            if kind is Format.WEBP and pixels > 2 * _MAX_DECODED_PIXELS:
                raise _too_many_pixels(picture, "WebP cannot be read in parts, so convert it to GeoTIFF")
            camera = picture.camera
    return _open_raster(location, kind, camera, tiling, None)


def decode_image(data: bytes, tiling: Tiling = _DEFAULT_TILING) -> Reader:
    """Open an upload: a JPEG, PNG or WebP within the limits. GDAL never sees it, so it can refer to nothing else."""
    if len(data) > MAX_UPLOAD_BYTES:
        raise UnreadableImageError(f"the file is over the {MAX_UPLOAD_BYTES // 2**20} MB that an upload may have")
    kind = identify(data)
    if kind not in PICTURE_FORMATS:
        raise UnreadableImageError("only JPEG, PNG and WebP can be uploaded; use `skycaption index` for other formats")
    return _decode(data, kind, tiling, None)


def _decode(data: bytes, kind: Format, tiling: Tiling, time: datetime | None) -> Reader:
    picture = PictureCanvas(BytesIO(data), kind)
    if picture.size[0] * picture.size[1] > MAX_UPLOAD_PIXELS:
        raise _too_many_pixels(picture, f"over {MAX_UPLOAD_PIXELS:,} pixels, it could be a decompression bomb")
    notes = ["the choice of bands applies only to local files and rasters"] if tiling.bands else []
    return _unreferenced(picture, picture.camera, tiling, time, notes)


def _open_url(location: Location, tiling: Tiling) -> Reader:
    probe = remote.probe(location.address)
    kind = identify(probe.head)
    if kind in PICTURE_FORMATS:
        return _decode(remote.download(location.address), kind, tiling, location.time)
    if kind is Format.VRT:
        raise UnreadableImageError("a VRT at a URL is never followed; index its members by their own URLs")
    if not probe.serves_ranges:
        raise UnreadableImageError("the server does not serve parts of files (HTTP ranges); download the file first")
    return _open_raster(location, kind, tiff_camera(BytesIO(probe.head)), tiling, probe.size)


def _open_raster(location: Location, kind: Format, camera: Camera, tiling: Tiling, remote_bytes: int | None) -> Reader:
    from skycaption.imagery.gdal import Dataset
    from skycaption.imagery.georeferencing import georeference
    from skycaption.imagery.rasters import RasterCanvas

    notes: list[str] = []
    with ExitStack() as stack:
        dataset = Dataset(location, kind, remote_bytes)
        stack.callback(dataset.close)
        canvas = RasterCanvas(dataset, tiling.bands, location.band_names, notes)
        placement = georeference(dataset, {} if location.remote else find_sidecars(location.address), notes)
        time = location.time or camera.time(notes) or dataset.time(notes)
        if placement:
            # As in any GIS, georeferencing is of the pixels as they are stored.
            reader = Reader(canvas, tiling, placement, time, notes, photo=False)
        else:
            reader = _unreferenced(canvas, camera, tiling, time, notes)
        stack.pop_all()
        return reader


def _unreferenced(stored: Canvas, camera: Camera, tiling: Tiling, time: datetime | None, notes: list[str]) -> Reader:
    canvas = upright(stored, camera.orientation)
    placement = camera.placement(canvas.size, notes)
    return Reader(canvas, tiling, placement, time or camera.time(notes), notes, photo=camera.is_photo)


def _too_many_pixels(picture: PictureCanvas, why: str) -> UnreadableImageError:
    width, height = picture.size
    return UnreadableImageError(f"it claims {width:,} by {height:,} pixels in {picture.byte_count:,} bytes: {why}")
