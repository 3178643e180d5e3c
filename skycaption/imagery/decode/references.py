"""The other files that GDAL would open for an image. They are checked first, since GDAL follows any address."""

import os
import re
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage.drivers import format_of
from skycaption.imagery.storage.files import read_file
from skycaption.imagery.storage.formats import REMOTE, REMOTE_VRT, UNKNOWN_FORMAT, Format, head_of
from skycaption.imagery.storage.sidecars import AUXILIARY, MASK, OVERVIEWS, find_sidecars
from skycaption.imagery.storage.urls import in_store
from skycaption.imagery.types import printable

_MEMBER_TAGS = frozenset({"sourcefilename", "sourcedataset"})
_FILE_KEYS = re.compile(r"[xyz]_dataset|overview_file|root_path|.*dataset_filename.*")
_ADDRESS = re.compile(r"\s*(/vsi\w+[/?]|[\w+:\"]+://)", re.IGNORECASE)
_MAX_DEPTH = 16


def read_xml(path: str) -> Element:
    data = read_file(path)
    try:
        # GDAL reads UTF-8 and expands no entities. Read in any other way, a file could show us other members.
        text = data.decode("utf-8-sig", errors="replace")
        if "<!DOCTYPE" in text:
            raise ParseError
        return fromstring(text.lstrip())
    except ParseError:
        raise UnreadableImageError(f"{printable(Path(path).name)} is not well-formed XML") from None


def vrt_members(path: str, root: Element) -> list[tuple[Element, str]]:
    """Each element of a VRT that names a file, with that file's path."""
    members = []
    for element in root.iter():
        tag = _name(element.tag)
        attributes = {_name(name): value for name, value in element.attrib.items()}
        text = (element.text or "").lstrip()
        if tag != "mdi" and any(_ADDRESS.match(value) for value in (text, *attributes.values())):
            raise UnreadableImageError(REMOTE)
        # GDAL also takes a file's name from attributes, open options, processing steps and geolocation metadata.
        key = attributes.get("key", attributes.get("name", "")).lower()
        if _MEMBER_TAGS & attributes.keys() or tag == "dempath" or _FILE_KEYS.fullmatch(key):
            raise UnreadableImageError("it names files in a way that cannot be checked; convert it to GeoTIFF")
        if tag in _MEMBER_TAGS:
            relative = attributes.get("relativetovrt", "0").strip() == "1"
            if re.match(r"\w\w+:|.*<", text, re.DOTALL):
                raise UnreadableImageError(REMOTE if "://" in text else "one of its members is not a plain file")
            members.append((element, str((Path(path).parent / text if relative else Path(text)).absolute())))
    return members


def files_behind(path: str) -> list[str]:
    """The image and, if it is a VRT, all its members at any depth."""
    found: dict[str, None] = {}

    def visit(file: str, above: tuple[str, ...]) -> None:
        real = os.path.realpath(file)
        if real in above or len(above) > _MAX_DEPTH:
            raise UnreadableImageError("the VRT includes itself")
        if file in found:
            return
        found[file] = None
        if _format_of_member(file, above) is Format.VRT:
            if in_store(file):
                raise UnreadableImageError(REMOTE_VRT)
            for _, member in vrt_members(real, read_xml(file)):
                visit(member, (*above, real))

    visit(path, ())
    return list(found)


def check_sidecars(path: str) -> None:
    """Refuse masks and overviews that are not what their names say, as they could be VRTs of anything."""
    for kind, sidecar in find_sidecars(path).items():
        name = printable(Path(sidecar).name)
        try:
            text = read_file(sidecar, -1 if kind == AUXILIARY else 0)
            elsewhere = b"overview_file" in text.lower()
            if kind in (MASK, OVERVIEWS):
                elsewhere = _leads_elsewhere(sidecar)
                check_sidecars(sidecar)
        except UnreadableImageError as error:
            raise UnreadableImageError(f"{name} beside it cannot be used: {error}") from None
        if elsewhere:
            raise UnreadableImageError(f"{name} beside it points at other files or addresses; remove it")


def _leads_elsewhere(sidecar: str) -> bool:
    """GDAL passes over one that is empty or of no format at all."""
    try:
        return bool(head_of(sidecar)) and format_of(sidecar) is not Format.TIFF
    except UnreadableImageError as error:
        # In a store, telling the format is no proof that GDAL will do nothing with it.
        if str(error) == UNKNOWN_FORMAT and not in_store(sidecar):
            return False
        raise


def _format_of_member(file: str, above: tuple[str, ...]) -> str:
    try:
        return format_of(file)
    except UnreadableImageError as error:
        if not above:
            raise
        raise UnreadableImageError(f"its member {printable(file)} cannot be used: {error}") from None


def _name(tag: str) -> str:
    return tag.rpartition("}")[2].lower()
