"""What `Client.describe` sends and returns. Field names are those of the JSON output."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from skycaption.client.setups import Setup
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.rpc.scenes import Detection, Relation, Scene


@dataclass(frozen=True, slots=True)
class Quote:
    """A sentence from a page. Only the default set-up gives its `cosine` with the photo and `wmd` from the labels."""

    text: str
    page: str
    score: float
    cosine: float | None = None
    wmd: float | None = None


@dataclass(frozen=True, slots=True)
class SkippedPage:
    page: str
    reason: str


@dataclass(frozen=True, slots=True)
class PhotoDescription:
    """`text` is a sentence from `page`, or with no page the `phrase` that was made of the objects.

    `quotes` are the best few sentences, whether or not one became the text. `notes` say why none did.
    """

    text: str
    page: str | None
    phrase: str
    objects: tuple[Detection, ...]
    relations: tuple[Relation, ...]
    keywords: str = ""
    quotes: tuple[Quote, ...] = ()
    pages_read: int = 0
    skipped_pages: tuple[SkippedPage, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, message: pb.DescribeImageResponse) -> Self:
        scene = Scene.of(message.scene)
        return cls(
            text=message.text,
            page=message.page or None,
            phrase=message.phrase,
            objects=scene.objects,
            relations=scene.relations,
            keywords=message.keywords,
            quotes=tuple(map(_quote, message.quotes)),
            pages_read=message.pages_read,
            skipped_pages=tuple(SkippedPage(each.page, each.reason) for each in message.skipped_pages),
            notes=tuple(message.notes),
        )

    def message(self) -> pb.DescribeImageResponse:
        return pb.DescribeImageResponse(
            text=self.text,
            page=self.page or "",
            phrase=self.phrase,
            scene=Scene(self.objects, self.relations).message(),
            keywords=self.keywords,
            quotes=[pb.Quote(**asdict(each)) for each in self.quotes],
            pages_read=self.pages_read,
            skipped_pages=[pb.SkippedPage(**asdict(each)) for each in self.skipped_pages],
            notes=self.notes,
        )

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"objects": [asdict(each) | {"box": each.box._asdict()} for each in self.objects]}


def setup_message(setup: Setup | str) -> pb.Setup.ValueType:
    if setup not in list(Setup):
        raise InvalidInputError(f"{setup!r} is not a set-up. Use one of {', '.join(Setup)}.")
    return pb.SETUP_UNSPECIFIED if setup == Setup.DEFAULT else pb.Setup.Value(f"SETUP_{setup}")


def _quote(message: pb.Quote) -> Quote:
    cosine = message.cosine if message.HasField("cosine") else None
    return Quote(message.text, message.page, message.score, cosine, message.wmd if message.HasField("wmd") else None)
