"""What a search, a find or a comparison has given so far."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..server.api import Api, Json

Kind = Literal["hits", "things", "changes"]

_ROUTES = {"hits": "v1/search", "things": "v1/find", "changes": "v1/changes"}
_ALSO: dict[Kind, Json] = {
    "hits": {},
    "things": {"with_ground": True, "with_doubtful": True},
    "changes": {"with_ground": True, "in_parts": True},
}
_RECORDED = ("min_match", "size", "before", "after")


@dataclass(eq=False)
class Listing:
    """`about` is how it was made, and `head` its first page. `rows` and `doubtful` are the best first."""

    kind: Kind
    title: str
    request: Json
    about: Json = field(default_factory=dict)
    head: Json = field(default_factory=dict)
    rows: list[Json] = field(default_factory=list)
    doubtful: list[Json] = field(default_factory=list)
    done: float = 0.0
    token: str | None = None

    @classmethod
    def of(cls, kind: Kind, query: str, asked: Json, finder_name: str = "") -> Listing:
        """`asked` has the words or the finder, the filter and the settings."""
        about = {"query": query, **{name: asked[name] for name in _RECORDED if asked.get(name)}}
        about.update({"finder": finder_name} if finder_name else {})
        title = f"{query or 'changes'} from {asked['before']} to {asked['after']}" if kind == "changes" else query
        return cls(kind, title, {**asked, **_ALSO[kind]}, about)

    @property
    def words(self) -> str:
        """The name of the thing, which for "new houses" is "houses". Empty for a finder."""
        return str(self.head.get("thing") or self.request.get("text", ""))

    @property
    def is_whole(self) -> bool:
        return bool(self.head) and not self.token

    @property
    def is_of_objects(self) -> bool:
        return bool(self.head.get("by_object") if self.kind == "changes" else self.head.get("extended") is False)

    def pages(self, api: Api) -> Iterator[Json]:
        """Those that it still lacks. It blocks."""
        status = api.call("v1/status")
        self.about = {**self.about, "model": status["model"], "fingerprint": status["fingerprint"]}
        lacking = self.request.get("k", 0) - len(self.rows)
        for page in api.pages(_ROUTES[self.kind], self.request, self.token):
            if self.kind == "hits" and len(page["hits"]) >= lacking:
                yield {**page, "hits": page["hits"][:lacking], "next_page_token": None}
                return
            lacking -= len(page[self.kind])
            yield page

    def add(self, page: Json) -> None:
        self.head, self.token, self.done = self.head or page, page["next_page_token"], page.get("done", 0)
        self.rows += page[self.kind]
        self.doubtful += page.get("doubtful_things", ())
        for rows in () if self.kind == "hits" else (self.rows, self.doubtful):
            rows.sort(key=lambda row: -row["match"])
