"""Real imagery and captions, which are kept beside the project as they may not be redistributed."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real data sets are not in ../shared/data")


@cache
def real_descriptions(kind):
    """What the shipped model makes of eight RSICD pictures of one class, which it was not trained on."""
    from captioner_svc.model import CaptionModel
    from skycaption.model import DEFAULT_MODEL, ModelFolder

    rows = map(json.loads, (DATA / "rsicd" / "captions.jsonl").read_text().splitlines())
    paths = [DATA / "rsicd" / row["image"] for row in rows if (row["split"], row["class"]) == ("test", kind)][:8]
    return CaptionModel(ModelFolder.open(DEFAULT_MODEL), "cpu").describe([np.asarray(Image.open(p)) for p in paths])
