"""Reads the pictures that the server wants from the sources' files, and those of marks in files that it lacks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

from PIL import Image

from skycaption import imagery
from skycaption.client.queries import naming
from skycaption.client.sources import OpenSources
from skycaption.common.v1.things_pb2 import Cutout, Lesson
from skycaption.errors import InvalidInputError, NotFoundError
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.imagery import Window, earth
from skycaption.imagery.outlines import locate
from skycaption.ingest.tiles import pack_window, unpack_window, version_hash
from skycaption.layers.lessons import jpeg_of, lesson_side, surroundings
from skycaption.layers.marks import Mark

_QUALITY = 92


class Cutouts:
    """Only the sources of this `namespace` are opened, as another's paths are of another machine."""

    def __init__(self, stub: GatewayServiceStub, namespace: str) -> None:
        self._sources, self._namespace = OpenSources(stub), namespace
        self.unread: dict[tuple[str, str], str] = {}
        """Why each source could not be read, by its namespace and id."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sources.close()

    def read(self, wanted: Iterable[Cutout]) -> list[Cutout]:
        """Those that can be read, with their pictures."""
        read = []
        for cutout in wanted:
            name = cutout.namespace, cutout.source
            if cutout.namespace != self._namespace:
                self.unread[name] = f"{cutout.source} is an upload, or another user's file."
            elif name not in self.unread:
                try:
                    reader = self._sources.reader(cutout.source, cutout.namespace)
                    pixels = reader.picture(unpack_window(cutout.window), cutout.side)
                except (InvalidInputError, NotFoundError) as error:
                    self.unread[name] = str(error) if cutout.source in str(error) else f"{cutout.source}: {error}."
                else:
                    read.append(Cutout(jpeg=jpeg_of(Image.fromarray(pixels), _QUALITY)))
                    read[-1].MergeFrom(cutout)
        return read


def lessons_in_file(source: str, marks: Sequence[Mark]) -> list[Lesson]:
    """Each mark goes with the tile that `index` would cut round it."""
    lessons: dict[Window, Lesson] = {}
    location = imagery.Location.of(source)
    with naming(source), imagery.open_image(location) as reader:
        windows, content_hash = reader.windows(), version_hash(imagery.content_hash(location), bands=None)
        for mark in marks:
            x, y = mark.x or 0, mark.y or 0
            at = max(windows, key=lambda at: min(x - at.x, at.x + at.width - x, y - at.y, at.y + at.height - y))
            if not (0 <= x - at.x <= at.width and 0 <= y - at.y <= at.height):
                raise InvalidInputError(
                    f"The mark in {mark} is outside the image, which is {reader.size[0]} by {reader.size[1]} pixels."
                )
            lesson = lessons.setdefault(at, Lesson(source=source, window=pack_window(at), content_hash=content_hash))
            lesson.marks.append(replace(mark, source="", geometry=None).message())
            if place := locate(reader.footprint(at), at, x, y):
                lesson.marks[-1].longitude, lesson.marks[-1].latitude = place
        for at, lesson in lessons.items():
            view = surroundings(lesson, list(lesson.marks))
            view.width, view.height = (
                min(view.width, reader.size[0] - view.x),
                min(view.height, reader.size[1] - view.y),
            )
            lesson.view.CopyFrom(view)
            lesson.jpeg = jpeg_of(Image.fromarray(reader.picture(unpack_window(view), lesson_side(len(lessons)))))
            lesson.pixel_metres = earth.pixel_metres(reader.footprint(at), at.width * at.height)
    return list(lessons.values())
