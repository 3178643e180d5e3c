"""How QGIS draws a layer, whether it comes from a GeoPackage or from the plugin."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias
from xml.etree.ElementTree import Element, SubElement, tostring

from skycaption_app.export.layers import Colouring

Drawn: TypeAlias = Literal["areas", "points"]


class _Rule(NamedTuple):
    label: str
    condition: str
    colour: str
    is_bold: bool = True
    is_tinted: bool = True


_ANSWER = "lower(trim(coalesce(\"answer\", '')))"
_IS_SQUARE = "coalesce(\"kind\", '') = 'square'"
_IS_NO = f"{_ANSWER} IN ('no', 'n', 'false', '0')"
_RULES: dict[Colouring, list[_Rule]] = {
    "match": [
        _Rule("match 90% or more", '"match" >= 0.9', "255,45,85"),
        _Rule("70% to 90%", '"match" >= 0.7 AND "match" < 0.9', "255,149,0"),
        _Rule("50% to 70%", '"match" >= 0.5 AND "match" < 0.7', "255,214,10"),
        _Rule("doubtful, or not known", 'coalesce("match", 0) < 0.5', "225,225,235", is_bold=False),
    ],
    "kind": [
        _Rule("appeared", "\"kind\" = 'appeared'", "0,200,255"),
        _Rule("vanished", "\"kind\" = 'vanished'", "255,45,85"),
        _Rule("changed", "\"kind\" = 'changed'", "255,214,10"),
    ],
    "count": [
        _Rule("some found", '"{count}" > 0 OR "{square_metres}" > 0', "255,138,31"),
        _Rule("none found", '"{count}" = 0 AND "{square_metres}" = 0', "255,255,255", is_bold=False),
        _Rule("not searched", '"{count}" IS NULL', "139,148,158", is_bold=False),
    ],
    "answer": [
        _Rule("square to check", f"{_IS_SQUARE} AND {_ANSWER} <> 'checked'", "53,214,255", is_tinted=False),
        _Rule("checked square", f"{_ANSWER} = 'checked'", "255,255,255", is_bold=False),
        _Rule("listed", f"NOT {_IS_SQUARE} AND {_ANSWER} = ''", "255,214,10"),
        _Rule("yes", f"NOT {_IS_SQUARE} AND NOT {_IS_NO} AND {_ANSWER} NOT IN ('', 'checked')", "57,255,136"),
        _Rule("no", _IS_NO, "255,45,85"),
    ],
}
_EDGE = "16,22,26,200"


def qml(
    colouring: Colouring,
    shapes: Sequence[Drawn],
    columns: Mapping[str, str] | None = None,
    metres_a_unit: float = 111_000,
    in_degrees: bool = True,
) -> str:
    """Dark-edged outlines, which show on any imagery, and dots for what is too small to see. The best lie on top.

    `columns` says what a polygon's figures are called.
    """
    width = "bounds_width($geometry)" + " * cos(radians(y_min($geometry)))" * in_degrees
    # Under 2 mm on the screen.
    is_tiny = f"coalesce(max({width}, bounds_height($geometry)) * {metres_a_unit:g} < @map_scale * 0.002, false)"
    root = Element("qgis", version="3.22", styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="RuleRenderer", enableorderby="1")
    rules, symbols = SubElement(renderer, "rules", key="all"), SubElement(renderer, "symbols")
    for number, (shape, rule) in enumerate((shape, rule) for shape in shapes for rule in _RULES[colouring]):
        label, condition = rule.label, rule.condition.format_map(columns or {})
        if len(shapes) > 1:
            label += " (camera)" if shape == "points" else ""
            condition += f" AND geometry_type($geometry) {'=' if shape == 'points' else '<>'} 'Point'"
        SubElement(rules, "rule", key=f"rule{number}", symbol=str(number), label=label, filter=condition)
        if shape == "areas":
            _add_outline(symbols, str(number), rule, is_tiny if rule.is_bold or not columns else "false")
        else:
            _add_dot(symbols, str(number), rule)
    column, rising = (columns["count"], "1") if columns else ("thing", "1") if colouring == "answer" else ("rank", "0")
    SubElement(SubElement(renderer, "orderby"), "orderByClause", asc=rising, nullsFirst=rising).text = f'"{column}"'
    if colouring == "answer":
        _add_answering(root)
    return tostring(root, encoding="unicode")


def _add_answering(root: Element) -> None:
    """Each square shows its number, and an answer is chosen from a list."""
    root.attrib |= {"styleCategories": "Symbology|Labeling|Forms", "labelsEnabled": "1"}
    labels = SubElement(SubElement(root, "labeling", type="simple"), "settings")
    number = {"fieldName": f'if({_IS_SQUARE}, "square", NULL)', "isExpression": "1", "textColor": "53,214,255,255"}
    text = SubElement(labels, "text-style", number, fontSize="12", fontWeight="75", textOpacity="1")
    SubElement(text, "text-buffer", bufferDraw="1", bufferSize="0.8", bufferColor=_EDGE, bufferOpacity="1")
    # Over the middle, as a number beside a square would seem to be its neighbour's.
    SubElement(labels, "placement", placement="1")
    field = SubElement(SubElement(root, "fieldConfiguration"), "field", name="answer")
    config = SubElement(SubElement(SubElement(field, "editWidget", type="ValueMap"), "config"), "Option", type="Map")
    answers = SubElement(config, "Option", type="List", name="map")
    for answer in ("", "yes", "no", "checked"):
        entry = SubElement(answers, "Option", type="Map")
        SubElement(entry, "Option", type="QString", name=answer or "(none)", value=answer)


def _add_outline(parent: Element, name: str, rule: _Rule, is_tiny: str) -> None:
    symbol = SubElement(parent, "symbol", name=name, type="fill", alpha="1")
    width, line = (0.5, "solid") if rule.is_bold else (0.35, "dash")
    _add_layer(symbol, "SimpleFill", style="no", outline_color=_EDGE, outline_width=width + 0.3, joinstyle="round")
    colours = {
        "color": f"{rule.colour},{30 * (rule.is_bold and rule.is_tinted)}",
        "outline_color": f"{rule.colour},255",
    }
    _add_layer(symbol, "SimpleFill", **colours, outline_width=width, outline_style=line, joinstyle="round")
    dot = _add_layer(symbol, "CentroidFill", point_on_surface=1, point_on_all_parts=0)
    defined = SubElement(SubElement(dot, "data_defined_properties"), "Option", type="Map")
    enabled = SubElement(
        SubElement(defined, "Option", type="Map", name="properties"), "Option", type="Map", name="enabled"
    )
    SubElement(enabled, "Option", type="bool", name="active", value="true")
    SubElement(enabled, "Option", type="QString", name="expression", value=is_tiny)
    SubElement(enabled, "Option", type="int", name="type", value="3")
    _add_dot(dot, f"@{name}@2", rule)


def _add_dot(parent: Element, name: str, rule: _Rule) -> None:
    symbol = SubElement(parent, "symbol", name=name, type="marker", alpha="1")
    size = 2.8 if rule.is_bold else 1.8
    _add_layer(symbol, "SimpleMarker", color=f"{rule.colour},255", outline_color=_EDGE, outline_width=0.3, size=size)


def _add_layer(symbol: Element, kind: str, **values: str | float) -> Element:
    layer = SubElement(symbol, "layer", {"class": kind, "enabled": "1"})
    options = SubElement(layer, "Option", type="Map")
    for name, value in values.items():
        SubElement(options, "Option", type="QString", name=name, value=str(value))
    return layer
