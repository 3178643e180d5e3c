"""The paper's Tables 3 and 4: every set-up's descriptions against people's captions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from gateway.describe.describer import Options, describe
from gateway.describe.engine import Engine
from gateway.describe.providers.base import Provider
from gateway.describe.providers.local import Local
from gateway.describe.providers.saved import SavedPages
from gateway.describe.providers.vectors import VectorCache
from skycaption.client.queries import naming
from skycaption.client.results.descriptions import PhotoDescription
from skycaption.client.setups import PHOTO_SIDE, Setup
from skycaption.imagery import Location, open_image
from skycaption.model.progress import Stages
from skycaption.text.tokeniser import Sentence, tokenise
from skycaption.values import Pixels
from skycaption_lab.evaluation import caption_metrics
from skycaption_lab.evaluation.describing import meteor
from skycaption_lab.evaluation.describing.constructed import KeywordSearch, Without, construct, page_name, save_page
from skycaption_lab.evaluation.describing.data import CaptionsRow, PageRow, PhotoRow
from skycaption_lab.evaluation.tables import Estimate, Table

Described = Mapping[str, Sequence[PhotoDescription]]
"""For each row of the tables, a description of each photo."""

_GROUPS = {"One kind of object": 1, "Two kinds of object": 2, "All photos": None}
_RETRIEVING = (Setup.R, Setup.GR, Setup.GPR, Setup.DEFAULT)
_NOTE = (
    "The pages are constructed from other images' captions and real articles, and favour retrieval. GRS and GPRS need "
    "a live search engine's stock photos, and are unmeasured."
)


def read_photo(folder: Path, row: PhotoRow) -> Pixels:
    with naming(folder / row.image), open_image(Location.of(folder / row.image)) as reader:
        return reader.picture(max_side=PHOTO_SIDE)


@contextmanager
def collections(
    folder: Path,
    photos: Sequence[PhotoRow],
    others: Sequence[CaptionsRow],
    articles: Sequence[PageRow],
    cache: VectorCache,
    seed: int,
) -> Iterator[dict[str, Provider]]:
    """The photos' own pages through the local provider, and those of images that are not at hand by keywords."""
    with TemporaryDirectory() as saved:
        for row, page in zip(photos, construct(photos, articles, seed), strict=True):
            save_page(page, read_photo(folder, row), Path(saved))
        providers: dict[str, Provider] = {f"{len(photos):,} pages": Local(SavedPages(Path(saved), cache))}
        if others:
            providers[f"{len(others):,} text pages"] = KeywordSearch(construct(others, articles, seed))
        yield providers


def describe_all(
    engine: Engine, folder: Path, photos: Sequence[PhotoRow], providers: Mapping[str, Provider], stages: Stages
) -> Described:
    runs: dict[str, tuple[Setup, Provider | None]] = {"G": (Setup.G, None), "GP": (Setup.GP, None)}
    for name, provider in providers.items():
        usable = (setup for setup in _RETRIEVING if provider.takes_image or setup is not Setup.R)
        runs |= {f"{setup}, {name}": (setup, provider) for setup in usable}
    described: dict[str, list[PhotoDescription]] = {name: [] for name in runs}
    report = stages("Describing")
    for done, row in enumerate(photos, start=1):
        photo = read_photo(folder, row)
        for name, (setup, source) in runs.items():
            described[name].append(describe(engine, photo, source and Without(source, page_name(row)), Options(setup)))
        report(done, len(photos), "")
    return described


@dataclass(frozen=True, slots=True)
class _Scores:
    """Of one row of the tables, for each photo."""

    bleu_counts: NDArray[np.int64]
    columns: Mapping[str, NDArray[np.float64]]

    def cells(self, rows: Sequence[int]) -> dict[str, Estimate]:
        counts = self.bleu_counts[rows]
        bleu = {f"BLEU-{n}": Estimate.of(counts, partial(_bleu, n, len(rows))) for n in caption_metrics.ORDERS}
        return bleu | {name: Estimate.of(values[rows]) for name, values in self.columns.items()}


def score(photos: Sequence[PhotoRow], described: Described, *, with_meteor: bool) -> list[Table]:
    references = [[tuple(tokenise(caption)) for caption in row.captions] for row in photos]
    texts = {name: [tuple(tokenise(each.text)) for each in row] for name, row in described.items()}
    meteors = None
    if with_meteor:
        everything = [text for row in texts.values() for text in row]
        meteors = np.reshape(meteor.meteor(everything, references * len(texts)), (len(texts), -1))
    scores = {
        name: _scores(row, references, None if meteors is None else meteors[number])
        for number, (name, row) in enumerate(texts.items())
    }
    note = _NOTE if with_meteor else f"{_NOTE} {meteor.MISSING}"
    tables = []
    for title, kinds in _GROUPS.items():
        if rows := [number for number, row in enumerate(photos) if kinds in (None, row.kinds)]:
            cells = {name: each.cells(rows) for name, each in scores.items()}
            tables.append(Table(title, f"{len(rows)} photos. {note}", cells))
    return [*tables, _gains(scores, described)]


def _scores(
    texts: Sequence[Sentence], references: Sequence[Sequence[Sentence]], meteors: NDArray[np.float64] | None
) -> _Scores:
    pairs = list(zip(texts, references, strict=True))
    columns = {
        "ROUGE-L": np.array([caption_metrics.rouge_l(*pair) for pair in pairs]),
        **({} if meteors is None else {"METEOR": meteors}),
        "CIDEr": caption_metrics.cider(texts, references),
    }
    return _Scores(np.array([caption_metrics.bleu_counts(*pair) for pair in pairs]), columns)


def _gains(scores: Mapping[str, _Scores], described: Described) -> Table:
    cells = {}
    for name in (name for name in scores if name.startswith(Setup.DEFAULT)):
        rivals = {setup: name.replace(Setup.DEFAULT, setup) for setup in ("GR", "GPR")} | {"GP": "GP"}
        ours = scores[name].columns["CIDEr"]
        cells[name] = {
            f"over {setup}": Estimate.of(ours - scores[row].columns["CIDEr"]) for setup, row in rivals.items()
        }
        cells[name]["kept the phrase"] = Estimate.of([each.page is None for each in described[name]])
    return Table("The default's gain", "In CIDEr, photo by photo on the same pages, over all photos.", cells)


def _bleu(order: int, photos: int, means: NDArray[np.float64]) -> float:
    return float(caption_metrics.bleu(means * photos)[order - 1])
