"""Where a command writes. No output destroys an input, indexed imagery, or what a person has typed."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import typer

from skycaption.errors import InvalidInputError, disk_errors
from skycaption_app.export.layers import UNNAMED, Layer
from skycaption_app.export.results import Row, RowFormat, write_rows

if TYPE_CHECKING:
    from skycaption import Client

Input = str | Path | None

_SHEET_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_FILES = {RowFormat.GPKG: "A GeoPackage", RowFormat.XLSX: "A workbook", RowFormat.HTML: "A report"}


@dataclass(frozen=True, slots=True)
class Outputs:
    """`--out`, its `format` and `--sheet`. `read_layers` are those of `out` that the command also reads."""

    out: Path | None
    format: RowFormat
    sheet: Path | None = None
    read_layers: frozenset[str] = frozenset()
    crs: str | None = None

    @classmethod
    def checked(
        cls,
        out: Path | None,
        asked: RowFormat | None,
        sheet: Path | None = None,
        *,
        inputs: Iterable[Input] = (),
        areas: Iterable[Input] = (),
        default: RowFormat = RowFormat.TABLE,
        crs: str | None = None,
        chips: Path | None = None,
        can_report: bool = False,
    ) -> Self:
        """Before any work is done. `inputs` are the files that the command reads, and `areas` those like --within."""
        format = asked or (_format_of(out) if out else default)
        if format is RowFormat.HTML and not can_report:
            raise typer.BadParameter("Only 'find' and 'changes' write a report. Choose another format.")
        if format in _FILES and not out:
            raise typer.BadParameter(f"{_FILES[format]} needs a file. Add --out.", param_hint="--format")
        outputs = cls(out, format, sheet, crs=None if crs is None else _system(crs, format))
        if sheet and sheet.suffix.lower() not in _SHEET_SUFFIXES:
            raise typer.BadParameter("End its name in .png, .jpg or .webp.", param_hint="--sheet")
        if not (out or sheet):
            return outputs
        from skycaption.layers.vectors import file_and_layer
        from skycaption_app.export.geofiles import existing

        whole, bounds = ([Path(os.path.expanduser(each)) for each in given if each] for given in (inputs, areas))  # noqa: PTH111
        files = {named: file_and_layer(named)[0] for named in (*whole, *bounds)}
        spare_inputs(sheet, [*files.values(), out], "--sheet")
        if not out:
            return outputs
        if chips and chips.absolute().is_relative_to(out.absolute().parent):
            with disk_errors():
                out.parent.mkdir(parents=True, exist_ok=True)
        if not out.parent.is_dir():
            raise InvalidInputError(f"{out} cannot be written, as there is no folder {out.parent}. Make it first.")
        if outputs.format is not RowFormat.GPKG or not existing.is_database(out):
            spare_inputs(out, files.values(), "--out")
            existing.require_replaceable(out)
            return outputs
        existing.require_closed(out)
        read = (named for named, file in files.items() if is_same_file(file, out))
        layers = (existing.layers_read(named, as_area=named not in whole) for named in read)
        return replace(outputs, read_layers=frozenset().union(*layers))

    @property
    def is_layer(self) -> bool:
        """Whether it records how it was made."""
        return self.format in (RowFormat.GEOJSON, *_FILES)

    def spare_imagery(self, client: "Client") -> None:
        """The archive's sources are inputs too. A GeoPackage of imagery keeps it when it gets a layer."""
        from skycaption.client.queries import Filter

        replaced = {"--sheet": self.sheet, "--out": None if self.format is RowFormat.GPKG else self.out}
        for option, path in replaced.items():
            if path and path.is_file() and next(client.sources(Filter(sources=[os.path.realpath(path)])), None):
                raise typer.BadParameter(f"It would replace {path}, which is indexed. Name another.", param_hint=option)

    def write(
        self,
        rows: Iterable[Row],
        name: str,
        *,
        layer: Layer = UNNAMED,
        line: Callable[[Row], str] | None = None,
        totals: Mapping[str, Any] | None = None,
        caution: str = "",
    ) -> int:
        """As `write_rows` does."""
        self.require_replaceable()
        layer = replace(layer, beside=self.read_layers, crs=self.crs)
        return write_rows(rows, name, self.format, self.out, layer=layer, line=line, totals=totals, caution=caution)

    def require_replaceable(self) -> None:
        """Again, as a run can be long enough for someone to have answered meanwhile."""
        if self.out and self.format is not RowFormat.GPKG:
            from skycaption_app.export.geofiles.existing import require_replaceable

            require_replaceable(self.out)


def spare_inputs(output: Path | None, inputs: Iterable[Input], option: str) -> None:
    if output and any(each and is_same_file(Path(each), output) for each in inputs):
        raise typer.BadParameter(
            f"It would replace {output}, which this command needs. Name another.", param_hint=option
        )


def is_same_file(one: Path, other: Path) -> bool:
    """By any link or spelling, and also before it is there."""
    try:
        return one.samefile(other)
    except (OSError, ValueError):
        return os.path.realpath(one) == os.path.realpath(other)


def _system(typed: str, format: RowFormat) -> str:
    from skycaption_app.export.geofiles.systems import system_named

    name = system_named(typed)
    if format is not RowFormat.GPKG and name != UNNAMED.system:
        raise typer.BadParameter("Only a GeoPackage can be in another system. Add --out NAME.gpkg.", param_hint="--crs")
    return name


def _format_of(out: Path) -> RowFormat:
    try:
        return RowFormat(out.suffix[1:].lower().replace("txt", "table"))
    except ValueError:
        known = ", ".join(f".{each}" for each in RowFormat if each is not RowFormat.TABLE)
        raise typer.BadParameter(f"End its name in one of {known}, or give --format.", param_hint="--out") from None
