"""How QGIS draws a layer, whether it comes from a GeoPackage or from the plugin."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias
from xml.etree.ElementTree import Element, SubElement, tostring

from skycaption_app.export.layers import Colouring

Drawn: TypeAlias = Literal["areas", "points"]


class _Rule(NamedTuple):
    label: str
    condition: str
    colour: str
    is_bold: bool = True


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
}
_EDGE = "16,22,26,200"
# Under 2 mm on the screen. The layers are in degrees, each of about 111 km.
_DEGREES = "max(bounds_width($geometry) * cos(radians(y_min($geometry))), bounds_height($geometry))"
_IS_TINY = f"coalesce({_DEGREES} * 111000 < @map_scale * 0.002, false)"


def qml(colouring: Colouring, shapes: Sequence[Drawn]) -> str:
    """Dark-edged outlines, which show on any imagery, and dots for what is too small to see. The best lie on top."""
    root = Element("qgis", version="3.22", styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="RuleRenderer", enableorderby="1")
    rules, symbols = SubElement(renderer, "rules", key="all"), SubElement(renderer, "symbols")
    for number, (shape, rule) in enumerate((shape, rule) for shape in shapes for rule in _RULES[colouring]):
        label, condition = rule.label, rule.condition
        if len(shapes) > 1:
            label += " (camera)" if shape == "points" else ""
            condition += f" AND geometry_type($geometry) {'=' if shape == 'points' else '<>'} 'Point'"
        SubElement(rules, "rule", key=f"rule{number}", symbol=str(number), label=label, filter=condition)
        (_add_outline if shape == "areas" else _add_dot)(symbols, str(number), rule)
    SubElement(SubElement(renderer, "orderby"), "orderByClause", asc="0", nullsFirst="0").text = '"rank"'
    return tostring(root, encoding="unicode")


def _add_outline(parent: Element, name: str, rule: _Rule) -> None:
    symbol = SubElement(parent, "symbol", name=name, type="fill", alpha="1")
    width, line = (0.5, "solid") if rule.is_bold else (0.35, "dash")
    _add_layer(symbol, "SimpleFill", style="no", outline_color=_EDGE, outline_width=width + 0.3, joinstyle="round")
    colours = {"color": f"{rule.colour},{30 * rule.is_bold}", "outline_color": f"{rule.colour},255"}
    _add_layer(symbol, "SimpleFill", **colours, outline_width=width, outline_style=line, joinstyle="round")
    dot = _add_layer(symbol, "CentroidFill", point_on_surface=1, point_on_all_parts=0)
    defined = SubElement(SubElement(dot, "data_defined_properties"), "Option", type="Map")
    enabled = SubElement(
        SubElement(defined, "Option", type="Map", name="properties"), "Option", type="Map", name="enabled"
    )
    SubElement(enabled, "Option", type="bool", name="active", value="true")
    SubElement(enabled, "Option", type="QString", name="expression", value=_IS_TINY)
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
