"""One question's layers, which follow its pages and a person's answers."""

from __future__ import annotations

from dataclasses import replace

from qgis.core import QgsSpatialIndex

from ..server.api import Json
from ..work import wording
from ..work.drafts import Answer
from ..work.listing import Listing
from .areas import geometry_of
from .layers import LiveLayer

# About ten metres. It only spares the server the things that no answer can speak for.
_NEAR_DEGREES = 1e-4


class Result:
    """For objects, `standing` is the server's review of the answers. Other rows each have their own in `verdicts`.

    `origin` is the identity of the draft that found it, if one did.
    """

    def __init__(self, listing: Listing, origin: object) -> None:
        self.listing, self.origin = listing, origin
        self.first_look: list[Json] = []
        self.standing: Json = {}
        self.verdicts: dict[Answer, tuple[Json, bool]] = {}
        self._rough, self._rejected = LiveLayer(opacity=0.45), LiveLayer(visible=False)
        self._doubtful, self._points, self._found = LiveLayer(), LiveLayer(of_points=True), LiveLayer(is_main=True)
        self._layers = (self._rough, self._rejected, self._doubtful, self._points, self._found)

    @property
    def is_reviewed(self) -> bool:
        """Whether its rows are objects, of which the server tells what the answers leave."""
        return self.listing.kind == "things" and self.listing.is_of_objects

    def add(self, page: Json) -> None:
        self.listing.add(page)
        seen = set(page.get("looked_at", ()))
        self.first_look = [row for row in self.first_look if row["item"] not in seen and self.listing.token]

    def current(self) -> Listing:
        """As the answers leave it."""
        listing, said = self.listing, {id(row): is_right for row, is_right in self.verdicts.values()}
        head = {**listing.head, "estimate": self.standing["estimate"]} if self.standing else listing.head
        if self.is_reviewed and self.standing:
            answered = set(self.standing["answered"])
            confirmed = self.standing["confirmed"]
            rows, doubtful = (
                [row for row in own if not (row["confirmed"] or row["id"] in answered)]
                for own in (listing.rows, listing.doubtful)
            )
        else:
            sure = {"confirmed": True, **({"match": 1.0} if listing.kind == "things" else {})}
            confirmed = [{**row, **sure} for row in (*listing.rows, *listing.doubtful) if said.get(id(row))]
            rows, doubtful = ([row for row in own if id(row) not in said] for own in (listing.rows, listing.doubtful))
        return replace(listing, head=head, rows=confirmed + rows, doubtful=doubtful)

    def rejected(self) -> list[Json]:
        if self.is_reviewed:
            return list(self.standing.get("rejected", ()))
        return [row for row, is_right in self.verdicts.values() if not is_right]

    def near(self, answers: tuple[Answer, ...]) -> list[Json]:
        """The objects that those may speak for."""
        if not (self.is_reviewed and answers):
            return []
        index, rows = QgsSpatialIndex(), [*self.listing.rows, *self.listing.doubtful]
        for number, answer in enumerate(answers):
            if answer.footprint:
                index.addFeature(number, geometry_of(answer.footprint).boundingBox().buffered(_NEAR_DEGREES))
        return [
            row for row in rows if not row["footprint"] or index.intersects(geometry_of(row["footprint"]).boundingBox())
        ]

    def draw(self) -> None:
        listing = self.current()
        title = listing.title if listing.is_whole else f"{listing.title} ({listing.done:.0%} done)"
        self._rough.show(listing, self.first_look, f"{listing.title} (first look)")
        self._rejected.show(listing, self.rejected(), f"{listing.title} (rejected)")
        self._doubtful.show(listing, listing.doubtful, f"{listing.title} (doubtful)")
        self._points.show(listing, listing.rows, f"{title} (camera positions)")
        self._found.show(listing, listing.rows, title)

    def drop_first_look(self) -> None:
        self.first_look = []
        self._rough.remove()

    def remove(self) -> None:
        for layer in self._layers:
            layer.remove()

    def hide(self) -> None:
        for layer in self._layers:
            layer.hide()

    def checks(self) -> str:
        """How much of it a person has answered for."""
        listing, rejected = self.current(), len(self.rejected())
        confirmed = sum(bool(row.get("confirmed")) for row in listing.rows)
        if not (confirmed or rejected):
            return ""
        return f"{confirmed:,} confirmed, {len(listing.rows) - confirmed:,} unchecked, {rejected:,} rejected."

    def text(self) -> str:
        """Of one that is whole."""
        listing = self.current()
        estimate = wording.estimate_text(listing.head["estimate"]) if listing.head.get("estimate") else ""
        return "\n\n".join(
            filter(None, [f"{wording.summary(listing)}\n{self.checks()}".strip(), estimate, *wording.notes(listing)])
        )
