"""What this machine's quickest arithmetic gains over float32, and changes. One thread, on validation pictures.

Each picture is a query against the others. `same_top_10` is the share of its ten nearest that stay, and `same_caption`
the share of pictures whose first caption stays.
"""

import time

import numpy as np
import torch
from PIL import Image

from benchmarks.support.corpus import records
from benchmarks.support.measure import parser_for, report
from captioner_svc.captions.writer import CaptionWriter
from captioner_svc.embedding.embedder import Embedder
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.ground import Ground


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--images", type=int, default=64)
    arguments = parser.parse_args()
    arguments.clock = "cpu"
    torch.set_num_threads(1)
    model = ModelFolder.open(DEFAULT_MODEL)
    config, part = model.config, model.part("captioner")
    writer = CaptionWriter(config, part)
    rows = [row for row in records(arguments.data, ["rsicd"]) if row["split"] == "val"]
    chosen = np.random.default_rng(0).choice(len(rows), arguments.images, replace=False)
    pictures = [np.asarray(Image.open(arguments.data / "rsicd" / rows[at]["image"])) for at in chosen]

    figures, outcomes = {}, []
    for name, exact in (("float32", True), ("quickest", False)):
        embedder = Embedder(config.backbone, "cpu", Ground.of(config.ground, part), exact=exact)
        started = time.thread_time()
        batches = [embedder.embed(pictures[at : at + 8]) for at in range(0, len(pictures), 8)]
        embedded = time.thread_time()
        captions = np.array([each.captions[0].text for batch in batches for each in writer.describe(batch)])
        written = time.thread_time()
        vectors = np.concatenate([batch.vectors for batch in batches])
        outcomes.append((vectors, np.argsort(-vectors @ vectors.T)[:, 1:11], captions))
        true_vectors, true_nearest, true_captions = outcomes[0]
        figures[name] = {
            "a_second": len(pictures) / (embedded - started),
            "captioning_beside_backbone": (written - embedded) / (embedded - started),
            "least_cosine": float((vectors * true_vectors).sum(1).min()),
            "same_top_10": float(np.mean([np.isin(a, b) for a, b in zip(outcomes[-1][1], true_nearest, strict=True)])),
            "same_caption": float(np.mean(captions == true_captions)),
        }
    report(figures, arguments)


if __name__ == "__main__":
    main()
