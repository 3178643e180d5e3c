"""Indexing labelled scenes, and asking the archive what a user would."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from skycaption import Client, Hit, limits
from skycaption.errors import InvalidInputError
from skycaption.imagery import Tiling
from skycaption.ingest.report import Progress
from skycaption.model.progress import Report
from skycaption.modes import Mode
from skycaption_lab.evaluation.ground.objects import Ranking
from skycaption_lab.evaluation.ground.queries import Wording
from skycaption_lab.evaluation.ground.scenes import Scene
from skycaption_lab.evaluation.ground.things import Objects


@dataclass(frozen=True, slots=True)
class Answers:
    """What one mode found. `absent` says of each query for a missing thing whether it was declared so."""

    rankings: dict[Wording, Ranking]
    absent: dict[str, bool]


def index_scenes(client: Client, scenes: Sequence[Scene], tiling: Tiling, progress: Progress) -> None:
    """Leaves the archive with these scenes and no others. Those that it has already are not captioned again."""
    sources = [scene.source for scene in scenes]
    for skipped in client.index(sources, tiling=tiling, progress=progress).skipped:
        raise InvalidInputError(f"Cannot read {skipped.source}: {skipped.reason}. Mend it, or take it off the list.")
    wanted = {(client.namespace, source) for source in sources}
    client.delete(*[source for source in client.sources() if (source.namespace, source.id) not in wanted])


def ask(
    client: Client,
    mode: Mode,
    scenes: Sequence[Scene],
    wordings: Sequence[Wording],
    absent: Sequence[str],
    partly_labelled: Collection[str],
    report: Report,
) -> Answers:
    """A class that is `partly_labelled` is scored only in scenes with a label of it. One in no tile is left out."""
    rows = {scene.source: row for row, scene in enumerate(scenes)}
    answers, total = Answers({}, {}), len(wordings) + len(absent)
    for done, wording in enumerate(wordings, 1):
        objects = objects_of(scenes, wording, partly_labelled)
        if any(objects.values()):
            ranking = Ranking.judged(every_hit(client, wording.text, mode), objects, rows)
            if ranking.right.any():
                answers.rankings[wording] = ranking
        report(done, total, "")
    for done, text in enumerate(absent, len(wordings) + 1):
        answers.absent[text] = client.search(text, k=1, mode=mode)[0].matched_by == "nothing close"
        report(done, total, "")
    return answers


def objects_of(scenes: Sequence[Scene], wording: Wording, partly_labelled: Collection[str]) -> Objects:
    doubtful = [frozenset([name]) for name in wording.classes if name in partly_labelled]
    scored = (scene for scene in scenes if scene.boxes is not None and all(map(scene.labelled, doubtful)))
    return {scene.source: scene.labelled(wording.classes) for scene in scored}


def every_hit(client: Client, text: str | None, mode: Mode, **more: Any) -> list[Hit]:
    hits: list[Hit] = []
    token = None
    while True:
        page = client.search(text, k=limits.HITS, mode=mode, keep_overlaps=True, page_token=token, **more)
        hits += page
        if not (token := page.next_page_token):
            return hits
