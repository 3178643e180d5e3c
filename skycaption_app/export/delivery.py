"""Hands in what `find` or `changes` gave: its pictures, and its rows or its polygons' rows, in any format."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from skycaption import Changes, Client, Filter, Things
from skycaption_app.export import changes as of_changes
from skycaption_app.export import things as of_things
from skycaption_app.export import zones as by_zone
from skycaption_app.export.estimates import estimate_text
from skycaption_app.export.findings import Findings
from skycaption_app.export.layers import Layer
from skycaption_app.export.outputs import Outputs
from skycaption_app.export.results import ChipFormat, Row, RowFormat
from skycaption_app.terminal import warn


def findings_of(things: Things, layer: Layer, narrowed: Filter) -> Findings:
    told = list(filter(None, [of_things.summary(things), estimate_text(things)]))
    return Findings(
        replace(layer, summary=told, notes=things.notes),
        lambda: of_things.rows_of(things),
        [narrowed],
        things.searched.days,
        are_areas=things.extended,
        ground=things.ground,
        zones=things.zones,
        doubtful=lambda: (each.footprint for each in things.counted() if each.doubtful),
        figures=of_things.figures_of(things),
    )


def findings_of_changes(found: Changes, layer: Layer, dates: Sequence[Filter]) -> Findings:
    return Findings(
        replace(layer, summary=[of_changes.summary(found), *of_changes.compared_lines(found)], notes=found.notes),
        lambda: of_changes.rows_of(found, flat=False),
        dates,
        are_areas=not found.by_object,
        ground=found.ground,
        zones=found.zones,
        figures=of_changes.figures_of(found),
    )


def deliver(
    client: Client,
    outputs: Outputs,
    findings: Findings,
    rows: Iterable[Row],
    line: Callable[[Row], str],
    totals: Mapping[str, Any],
    chips: Path | None,
    chip_format: ChipFormat,
    *,
    for_caller: bool = False,
) -> str:
    """`rows` are the things or changes as this format wants them. It returns what there is to add to a summary.

    `for_caller` is a server's way: it opens no source, and prints nothing.
    """
    zones, layer, name, summary = findings.zones, findings.layer, "changes" if findings.are_changes else "things", ""
    if zones is not None:
        summary, notes = by_zone.zones_summary(zones, are_areas=findings.are_areas), zones.notes
        for note in () if for_caller else notes:
            warn(note)
        layer = replace(
            layer,
            title=f"{layer.title} by {Path(zones.polygons.name.rpartition(':')[2]).stem}",
            about={**layer.about, "by": zones.polygons.name},
            summary=[*layer.summary, summary],
            notes=[*layer.notes, *notes],
        )
        filled = f"{zones.filled:,} of {len(zones):,}", "polygons have some"
        findings = replace(findings, figures=[*findings.figures, filled])
        totals = {**totals, **zones.totals(), "notes": layer.notes}
    # The pictures come first, as a reader such as `head` may end the command before all is printed.
    files: dict[int, list[str]] = {}
    if chips:
        from skycaption_app.export.evidence.chips import save_evidence

        saved = save_evidence(client, findings, chips, chip_format)
        files = {at: [_as_named(path, outputs.out) for path in paths] for at, paths in saved.items()}
        layer = replace(layer, pictured=True)
    if outputs.out and outputs.format is RowFormat.HTML:
        from skycaption_app.export.report.page import write_report

        outputs.require_replaceable()
        write_report(client, replace(findings, layer=layer), outputs.out, reads_files=not for_caller)
    elif zones is None:
        columns = ["before_picture", "picture"][-len(findings.imagery) :] if chips else []
        blank = [None] * len(columns)
        rows = ({**row, **dict(zip(columns, files.get(at, blank), strict=True))} for at, row in enumerate(rows))
        outputs.write(rows, name, layer=layer, line=line, totals=totals)
    else:
        polygons, as_drawn = zones.polygons, outputs.format is RowFormat.GPKG
        layer = replace(layer, coloured_by="count", zones=zones.names, days=polygons.days)
        layer = replace(layer, system=polygons.system) if as_drawn else layer
        lines = by_zone.zone_lines(zones, are_areas=findings.are_areas)
        rows = by_zone.rows_of(zones, {at: paths[-1] for at, paths in files.items()}, as_drawn=as_drawn)
        outputs.write(rows, "zones", layer=layer, line=lambda _: next(lines), totals=totals)
    return f" {summary}" if summary else ""


def _as_named(picture: Path, out: Path | None) -> str:
    """From the folder of the file that names it, so that the two can be sent on together."""
    return Path(os.path.relpath(picture, out.absolute().parent) if out else picture).as_posix()
