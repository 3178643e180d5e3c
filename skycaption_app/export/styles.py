"""A layer's style, in the table from which QGIS takes it when it opens a GeoPackage."""

from xml.etree.ElementTree import Element, SubElement, tostring

from skycaption_app.export.layers import Colouring

_RULES: dict[Colouring, list[tuple[str, str, str]]] = {
    "match": [
        ("match 90% or more", '"match" >= 0.9', "255,45,85"),
        ("70% to 90%", '"match" >= 0.7 AND "match" < 0.9', "255,149,0"),
        ("50% to 70%", '"match" >= 0.5 AND "match" < 0.7', "255,214,10"),
        ("doubtful, or not known", "ELSE", "200,200,210"),
    ],
    "kind": [
        ("appeared", "\"kind\" = 'appeared'", "0,200,255"),
        ("vanished", "\"kind\" = 'vanished'", "255,45,85"),
        ("changed", "ELSE", "255,214,10"),
    ],
}
"""A label, a condition and a colour that stands out on imagery."""


def qml(colouring: Colouring, shapes) -> str:
    """Bold outlines round a faint fill, so that the imagery shows through and a small thing shows from afar."""
    points = "areas" not in shapes
    root = Element("qgis", version="3.22", styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="RuleRenderer")
    rules, symbols = SubElement(renderer, "rules", key="all"), SubElement(renderer, "symbols")
    for number, (label, condition, colour) in enumerate(_RULES[colouring]):
        SubElement(rules, "rule", key=f"rule{number}", symbol=str(number), label=label, filter=condition)
        symbol = SubElement(symbols, "symbol", name=str(number), type="marker" if points else "fill", alpha="1")
        drawn = SubElement(symbol, "layer", {"class": "SimpleMarker" if points else "SimpleFill", "enabled": "1"})
        options = SubElement(drawn, "Option", type="Map")
        values = {"color": f"{colour},40", "outline_color": f"{colour},255", "outline_width": "0.6", "size": "3"}
        for name, value in values.items():
            SubElement(options, "Option", type="QString", name=name, value=value)
    return tostring(root, encoding="unicode")
