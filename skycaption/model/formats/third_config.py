"""Model folders of 0.3.0 hold the numbers of a way to find objects that the detector has replaced."""

from typing import Any

_RETIRED = frozenset({
    "smoothing", "floor", "apart", "extent", "reach", "rise", "gap", "own_bias",
    "taught_tile", "taught_gap", "surroundings", "least_taught_score",
})  # fmt: skip


def without_retired(config: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(ground := config.get("ground"), dict):
        return config
    kept = {name: value for name, value in ground.items() if name != "closer"}
    if isinstance(finding := kept.get("finding"), dict):
        kept["finding"] = {name: value for name, value in finding.items() if name not in _RETIRED}
    return config | {"ground": kept}
