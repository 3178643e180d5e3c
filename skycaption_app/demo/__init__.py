"""Aerial-style scenes that we draw, so that the demo and the tests need no one's imagery."""

from pathlib import Path

from skycaption_app.demo.canvas import Canvas
from skycaption_app.demo.subjects import SUBJECTS


def draw_scenes(folder: Path, each: int = 3) -> list[Path]:
    """Draws those of the scenes that the folder lacks, as SUBJECT_NUMBER.png."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for name, draw in SUBJECTS.items():
        for number in range(1, each + 1):
            paths.append(path := folder / f"{name}_{number}.png")
            if not path.exists():
                canvas = Canvas(path.stem)
                draw(canvas)
                canvas.photograph().save(draft := path.with_name(f".{path.name}"))
                draft.replace(path)
    return paths
