"""Cheaper ways to run the backbone on a CPU, and what each does to search. One thread, on validation pictures.

Each picture is a query against the stored vectors of all the others. `same_top_10` is the share of its ten nearest
that stay, and `same_caption` the share of pictures whose best caption stays.
"""

import time
import warnings
from functools import partial

import numpy as np
import torch
from PIL import Image
from torch import nn

from benchmarks.corpus import records
from benchmarks.measure import parser_for, report
from captioner_svc.captions.writer import CaptionWriter
from captioner_svc.embedding.backbone import Backbone
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.linalg import unit
from skycaption.model.pretrained import load_transformer


def int8(tower: nn.Module, keep: str | None) -> nn.Module:
    """Dynamic int8 in the blocks' linear layers, but for those whose name has `keep`."""
    layers = (name for name, part in tower.named_modules() if type(part) is nn.Linear and "encoder" in name)
    with warnings.catch_warnings(action="ignore"):
        from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic

        return quantize_dynamic(tower, {n: per_channel_dynamic_qconfig for n in layers if not (keep and keep in n)})


@torch.inference_mode()
def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--images", type=int, default=32)
    arguments = parser.parse_args()
    arguments.clock = "cpu"
    torch.set_num_threads(1)
    model = ModelFolder.open(DEFAULT_MODEL)
    backbone = Backbone(model.config.backbone, "cpu")
    tower = load_transformer("SiglipVisionModel", model.config.backbone)
    writer = CaptionWriter(model.config.decoder, model.part("captioner"))
    rows = list(records(arguments.data, ["rsicd"]))
    stored = unit(np.load(arguments.data / "features" / "rsicd.siglip.npy").astype(np.float32))
    held_out = [at for at, row in enumerate(rows) if row["split"] == "val"]
    chosen = np.random.default_rng(0).choice(held_out, arguments.images, replace=False)
    pictures = [np.asarray(Image.open(arguments.data / "rsicd" / rows[at]["image"])) for at in chosen]
    others = np.delete(stored, chosen, axis=0)

    def outcomes(network: nn.Module, side: int) -> tuple[np.ndarray, list[str], float]:
        vars(backbone.network).update(tower=partial(network, interpolate_pos_encoding=side != 224), side=side)
        started = time.thread_time()
        # One at a time, or int8's scales, and so a picture's captions, would depend on the rest of its batch.
        embeddings = [backbone.embed([picture]) for picture in pictures]
        seconds = time.thread_time() - started
        nearest = np.argsort(-np.concatenate([each.vectors for each in embeddings]) @ others.T)[:, :10]
        return nearest, [writer.describe(each)[0].captions[0].text for each in embeddings], seconds

    results = {
        "float32": outcomes(tower, 224),
        "int8": outcomes(int8(tower, None), 224),
        "int8_but_for_the_outlier_layers": outcomes(int8(tower, "fc2"), 224),
        "float32_at_160_px": outcomes(tower, 160),
    }
    true_nearest, true_captions, _ = results["float32"]
    figures = {}
    for name, (nearest, captions, seconds) in results.items():
        figures[name] = {
            "a_second": len(pictures) / seconds,
            "same_top_10": float(np.mean([np.isin(a, b) for a, b in zip(nearest, true_nearest, strict=True)])),
            "same_caption": float(np.mean(np.array(captions) == np.array(true_captions))),
        }
    report(figures, arguments)


if __name__ == "__main__":
    main()
