"""Of the files of a delivery, the one that shows each scene, and why each of the others is set aside."""

import os
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from xml.etree.ElementTree import Element

from skycaption.errors import UnreadableImageError
from skycaption.imagery.decode.references import files_behind, read_xml, vrt_members
from skycaption.imagery.discovery.headers import header_of
from skycaption.imagery.discovery.products import COLOUR, OTHER, TAGGED, Part, part_of, scene_named_by
from skycaption.imagery.discovery.stacks import are_bands_of_one_scene, partners_of
from skycaption.imagery.storage import files
from skycaption.imagery.storage.formats import suffix_of
from skycaption.imagery.types import Location, SetAside

MEASUREMENTS = "it holds heights or other measurements, not a picture"
_MASK = "it is a mask or a quality layer, not a picture"
_PART = "it is a band or a by-product of a scene that is indexed once, in colour"
_MEMBER = "it is indexed through a VRT"
_VIEW = "it is a VRT of a part, or a coarse copy, of files that are indexed themselves"
_ZOOM = "a finer zoom level shows the same ground"
_PREVIEW = "it is a preview of a larger image"

_WORDS = re.compile(r"[a-z]+")
_MEASURED = re.compile(
    r"n?d[steg]m|chm|mn[st]|srtm|elev|elevation|heights?|terrain|bathymetry|depth|slope|aspect"
    r"|[gb]?nd(vi|wi|re|mi)|evi|[om]?savi|lci|aot|wvp"
)
_MASKING = re.compile(
    r"(cloud|f|water|shadow|data)?masks?|msk|udm|clouds?|cl(ou)?d(pro?b)?|scl|b?qa|quality|hillshade"
    r"|valid|nodata|footprint|labels?"
)
_LAYER_FOLDER = re.compile(r"(?<![a-z])(d[ste]m|masks?)$")
_SMALL = re.compile(r"browse|thumb(nail)?s?|previews?|quicklooks?|quick|ql|pvi")
_MAP_TILE = re.compile(r"(.*)/([12]?\d)/(0|[1-9]\d*)/(0|[1-9]\d*)(?:@2x)?\.(?:png|jpe?g|webp)", re.IGNORECASE)
# Where a product's top folder is, and which of the paths below it are by-products, as seen from its main image.
_PROJECTS = (
    re.compile(r"(.*\.safe/)granule/.*"),
    re.compile(r"(.*/)odm_orthophoto/odm_orthophoto\.tif"),
)
_BY_PRODUCT = re.compile(
    r"(.*\.safe/)(?!granule/).*|(.*/)(?:odm_(?:orthophoto|texturing\w*|meshing|report|dem)|opensfm|\w+_tiles)/.*"
)


def set_aside(found: Sequence[Location], unread: Sequence[str], named: Container[str]) -> dict[str, SetAside]:
    """`unread` are images that cannot be read, and `named` the files that the user gave one by one.

    Nothing that a catalog chose is set aside, and nothing makes way for a file that was not found.
    """
    paths = dict.fromkeys(each.name for each in found if not (each.remote or each.catalogued))
    everything = {each.name for each in found}
    aside = {
        partner.name: SetAside(partner.name, _PART, each.name)
        for each in found
        for partner in each.partners
        if partner.name in paths
    }
    for rule in (_members, _parts, _by_products, _coarse_zooms):
        candidates = [each.name for each in found if not (each.remote or each.name in aside)]
        aside |= {each.source: each for each in rule(candidates) if each.source in paths}
    rest = [path for path in paths if path not in aside]
    layers = {path: SetAside(path, reason) for path in rest if (reason := _layer(path))}
    # One who names only such files wants them.
    if everything - layers.keys() or not all(path in named for path in layers):
        aside |= layers
    rest = [path for path in everything if path not in aside and (path in paths or files.is_plain(path))]
    return aside | {each.source: each for each in _previews(rest, unread) if each.source in paths}


def _members(paths: Sequence[str]) -> Iterator[SetAside]:
    present = set(paths)
    for vrt in (path for path in paths if suffix_of(path) == ".vrt"):
        with suppress(UnreadableImageError):
            members = [os.path.realpath(member) for member in files_behind(vrt)[1:]]
            if not (present.intersection(members) and header_of(vrt)):
                continue
            if _shows_all(vrt):
                yield from (SetAside(member, _MEMBER, vrt) for member in members)
            elif present.issuperset(members):
                yield SetAside(vrt, _VIEW, members[-1])


def _shows_all(vrt: str) -> bool:
    """Whether it shows the whole of each member, at no less than half its resolution."""
    root = read_xml(vrt)
    members = dict(vrt_members(vrt, root))
    limits = [float(root.get(side, 0)) for side in ("rasterXSize", "rasterYSize")]
    for source in root.iter():
        name, taken, placed = (source.find(tag) for tag in ("SourceFilename", "SrcRect", "DstRect"))
        if name is None or taken is None or placed is None or not (header := header_of(members[name])):
            continue
        for axis, length, limit in zip("xy", header.size, limits, strict=True):
            (first, count), (start, extent) = _span(taken, axis), _span(placed, axis)
            if (
                first > 1
                or first + count < length - 1
                or start < -1
                or start + extent > limit + 1
                or 2 * extent < count
            ):
                return False
    return True


def _span(rectangle: Element, axis: str) -> tuple[float, float]:
    try:
        return float(rectangle.get(f"{axis}Off", 0)), float(rectangle.get(f"{axis}Size", 0))
    except ValueError:
        raise UnreadableImageError("the VRT is damaged") from None


def _by_products(paths: Sequence[str]) -> Iterator[SetAside]:
    mains = {found[1]: path for path in paths for each in _PROJECTS if (found := each.fullmatch(path.lower()))}
    for path in paths if mains else ():
        found = _BY_PRODUCT.fullmatch(path.lower())
        if found and (main := mains.get(found[1] or found[2])) and main != path:
            yield SetAside(path, _layer(path) or _PART, main)


def _parts(paths: Sequence[str]) -> Iterator[SetAside]:
    scenes: dict[object, dict[str, Part]] = defaultdict(dict)
    for path in paths:
        if part := part_of(path):
            scenes[part.scene][path] = part
    for path in paths if scenes else ():
        if (named := scene_named_by(path)) in scenes and not part_of(path):
            scenes[named][path] = Part(named, COLOUR)
    for scene in scenes.values():
        if len(scene) > 1:
            yield from _parts_of_scene(scene)


def _parts_of_scene(scene: Mapping[str, Part]) -> Iterator[SetAside]:
    ranked = sorted(scene, key=lambda path: (scene[path].rank, path))
    red = next((path for path in ranked if partners_of(Location(path, path))), None)
    colours = [path for path in ranked if scene[path].role == COLOUR and _is_in_colour(path)]
    if all(part.certain for part in scene.values()):
        bands = [path for path in ranked if scene[path].role not in (COLOUR, OTHER)]
        finest = [path for path in colours if not red or scene[path].rank <= scene[red].rank]
        main = next(iter([*finest, *filter(None, [red]), *bands]), None)
        others = [path for path in ranked if main and not (path in colours and _reaches_beyond(path, main))]
    elif red:
        bands = [path for path in ranked if _is_band_beside(red, path, scene[path])]
        main, others = next((path for path in colours if _covers(path, red)), red), bands
    else:
        return
    yield from (SetAside(path, _PART, main) for path in others if main and path != main)


def _reaches_beyond(path: str, main: str) -> bool:
    from shapely import box

    inner, outer = (header and header.bounds for header in map(header_of, (path, main)))
    return bool(inner and outer and box(*inner).difference(box(*outer)).area > box(*inner).area / 10)


def _is_in_colour(path: str) -> bool:
    return bool((header := header_of(path)) and header.bands >= 3)


def _is_band_beside(red: str, path: str, part: Part) -> bool:
    header = header_of(path)
    return are_bands_of_one_scene(header_of(red), header) and bool(part.role != TAGGED or (header and header.band_name))


def _covers(colour: str, red: str) -> bool:
    header = header_of(colour)
    return are_bands_of_one_scene(header and header._replace(bands=1), header_of(red))


def _coarse_zooms(paths: Sequence[str]) -> Iterator[SetAside]:
    tiles = {}
    for path in paths:
        if found := _MAP_TILE.fullmatch(path):
            zoom, x, y = map(int, found.groups()[1:])
            if max(x, y) < 2 ** (zoom + 1):
                tiles[found[1], zoom, x, y] = path
    finer: dict[tuple[str, int, int, int], str] = {}
    for (top, zoom, x, y), path in sorted(tiles.items(), reverse=True):
        for up in range(1, zoom + 1):
            finer.setdefault((top, zoom - up, x >> up, y >> up), path)
    # Photos that are filed by month, day and number can have such paths too.
    samples = {top: path for (top, *_), path in tiles.items()}
    squares = {top for top, path in samples.items() if (each := header_of(path)) and each.size[0] == each.size[1]}
    yield from (SetAside(path, _ZOOM, finer[key]) for key, path in tiles.items() if key in finer and key[0] in squares)


def _layer(path: str) -> str | None:
    """Why it is no picture, if its name says so and its bands agree."""
    *_, folder, name = path.split("/")
    stem = name.rpartition(".")[0]
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem)
    words = _WORDS.findall(f"{stem} {spaced}".lower()) + _LAYER_FOLDER.findall(folder.lower())
    # Radar pictures are often called "terrain corrected".
    words = [word for word in words if word != "terrain" or "corrected" not in words]
    measured, masking = (any(map(kind.fullmatch, words)) for kind in (_MEASURED, _MASKING))
    if not (measured or masking) or suffix_of(name) in (".jpg", ".jpeg") or not (header := header_of(path)):
        return None
    if masking and (header.bands == 1 or ("udm" in words and header.bands > 4)):
        return _MASK
    return MEASUREMENTS if measured and header.bands == 1 and header.dtype != "uint8" else None


def _previews(paths: Sequence[str], unread: Sequence[str]) -> Iterator[SetAside]:
    """One is named after its picture, or has only the word for a name and lies beside it or in a folder beside it."""
    previews = {path: stem for path in paths if (stem := _previewed(path)) is not None}
    beside: dict[str, list[tuple[str, str]]] = defaultdict(list)
    others = {*paths, *unread} - previews.keys() if previews else ()
    for plain, path in sorted((_plain(path.rpartition("/")[2]), path) for path in others):
        folder = path.rpartition("/")[0]
        for above in (folder, folder.rpartition("/")[0]):
            beside[above].append((plain, path))
    for path, stem in previews.items():
        folder = path.rpartition("/")[0]
        above, _, name = folder.rpartition("/")
        near = beside[above if _SMALL.fullmatch(name.lower()) else folder]
        pictures = (each for _, each in near[bisect(near, (stem,)) : bisect(near, (f"{stem}\U0010ffff",))])
        with suppress(UnreadableImageError):
            if picture := next((each for each in pictures if files.status(each).size > files.status(path).size), None):
                yield SetAside(path, _PREVIEW, picture)


def _previewed(path: str) -> str | None:
    """How the name of the picture starts that this may be a preview of."""
    *_, folder, name = path.lower().split("/")
    words = re.findall(r"[^\W_]+", name.rpartition(".")[0])
    kept = [word for word in words if not _SMALL.fullmatch(word)]
    if kept == words and not _SMALL.fullmatch(folder):
        return None
    return "".join(word for word in kept if word not in ("small", "large", "look"))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
