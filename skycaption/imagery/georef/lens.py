"""A photo's focal length in its own pixels, whether it was zoomed, resized or cropped."""

import math

from PIL.ExifTags import Base

from skycaption.imagery.decode.tags import Tags

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_MM_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
# A drone's main lens, as on 35 mm film.
_WIDE_MM = (18, 30)
# Of the smallest sensors: 35 mm film is this many times as wide.
_MAX_CROP_FACTOR = 8
_SAME_SHAPE = 0.015
_IN_CAMERA_SHAPES = (16 / 9, 4 / 3)


def focal_pixels(tags: Tags, size: tuple[int, int]) -> float | str:
    """The length, or why it cannot be known."""
    taken = (tags.number(Base.ExifImageWidth) or 0, tags.number(Base.ExifImageHeight) or 0)
    if _is_cropped(tags, size, taken):
        return "it was cropped from the camera's frame"
    zoom = max(1, tags.number(Base.DigitalZoomRatio, "exif:DigitalZoomRatio") or 1)
    real = tags.number(Base.FocalLength, "exif:FocalLength") or 0
    equivalent = tags.number(Base.FocalLengthIn35mmFilm, "exif:FocalLengthIn35mmFilm") or 0
    density = tags.number(Base.FocalPlaneXResolution, "exif:FocalPlaneXResolution") or 0
    unit = _MM_PER_UNIT.get(int(tags.number(Base.FocalPlaneResolutionUnit) or 2), math.inf)
    # The sensor's density is that of the picture as it was taken, before any resizing.
    by_sensor = real * density / unit * max(size) / (max(taken) or max(size))
    if equivalent > 0:
        if zoom > 1.05 and equivalent / zoom < _WIDE_MM[0]:
            equivalent *= zoom
        elif zoom > 1.05 and equivalent / zoom > _WIDE_MM[1] and not (real and equivalent / real > _MAX_CROP_FACTOR):
            if by_sensor <= 0:
                return "its tags do not say whether its digital zoom is counted in its focal length"
            return by_sensor * zoom
        return equivalent * math.hypot(*size) / _FULL_FRAME_DIAGONAL_MM
    return by_sensor * zoom if by_sensor > 0 else "its focal length is unknown"


def _is_cropped(tags: Tags, size: tuple[int, int], taken: tuple[float, float]) -> bool:
    """A crop to the frame's own shape cannot be told from a smaller copy, unless the editor says so."""
    if tags.text("crs:HasCrop").lower() == "true" and tags.text("crs:AlreadyApplied").lower() != "false":
        return True
    if min(taken) > 0 and not _is_shaped(size, max(taken) / min(taken)):
        return True
    frame = [2 * (tags.number(f"drone-dji:CalibratedOpticalCenter{axis}") or 0) for axis in "XY"]
    if min(frame) <= 0:
        return False
    # A camera makes its other shapes by cutting two sides off, and editors rewrite the size in EXIF.
    keeps_a_side = any(math.isclose(pick(size), pick(frame), rel_tol=_SAME_SHAPE) for pick in (min, max))
    shapes = (max(frame) / min(frame), *(_IN_CAMERA_SHAPES if keeps_a_side or max(taken) > max(size) else ()))
    return not any(_is_shaped(size, shape) for shape in shapes)


def _is_shaped(size: tuple[int, int], ratio: float) -> bool:
    return math.isclose(max(size) / min(size), ratio, rel_tol=_SAME_SHAPE)
