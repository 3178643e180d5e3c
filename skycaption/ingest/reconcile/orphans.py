"""Sources that the archive holds, though their files are now set aside."""

from collections.abc import Container, Iterator, Sequence

from skycaption import limits
from skycaption.imagery.storage.formats import RAW
from skycaption.imagery.types import SetAside, Skipped
from skycaption.ingest.inventory import INCOMPLETE, Inventory, StoredSource
from skycaption.rpc.pages import chunks


def held(inventory: Inventory, left_out: Sequence[Skipped]) -> list[tuple[StoredSource, str]]:
    """Each with the source that shows its ground, if one does. Of a raw file the archive has only the thumbnail."""
    instead = {each.source: "" for each in left_out if each.reason == RAW}
    instead |= {each.source: each.instead for each in left_out if isinstance(each, SetAside)}
    return [(source, instead[source.id]) for source in _stored(inventory, list(instead)) if source.recipe.scales]


def dispensable(
    inventory: Inventory, leftovers: Sequence[tuple[StoredSource, str]], coming: Container[str], failed: Container[str]
) -> list[StoredSource]:
    """Those whose ground is not lost with them. `coming` are the names that a dry run would have indexed."""
    stored = _stored(inventory, list({name for _, name in leftovers if name}))
    present = {source.id for source in stored if source.stamp != INCOMPLETE}
    return [
        source for source, name in leftovers if not name or ((name in present or name in coming) and name not in failed)
    ]


def _stored(inventory: Inventory, names: Sequence[str]) -> Iterator[StoredSource]:
    for chunk in chunks((name for name in names if len(name.encode()) <= limits.ID_BYTES), limits.SOURCES_PER_CALL):
        yield from (source for source, _ in inventory.look_up(chunk) if source)
