"""What each further example does for a search, in an archive that `evaluate --protocol ground` has left.

For each class, examples are drawn from its first 30 right hits, and things to avoid from its first 12 wrong ones. The
figure is tile mAP on the scenes that none of those came from.
"""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path

import numpy as np

from skycaption import Client
from skycaption.modes import Mode
from skycaption_lab.evaluation.ground.labels import read_scenes
from skycaption_lab.evaluation.ground.objects import LEAST_SHARE, Ranking
from skycaption_lab.evaluation.ground.run import every_hit

COUNTS = (1, 2, 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--without", action="append", default=[], help="a class that is only partly labelled")
    parser.add_argument("--draws", type=int, default=4)
    arguments = parser.parse_args()
    scenes, figures = read_scenes(arguments.data), defaultdict(list)
    rows = {scene.source: row for row, scene in enumerate(scenes)}
    with Client.local(arguments.archive) as client:
        for name in sorted({box.label for scene in scenes for box in scene.boxes or ()} - set(arguments.without)):
            objects = {scene.source: scene.labelled(frozenset([name])) for scene in scenes}
            plain = every_hit(client, name, Mode.HYBRID)
            shares = [max((box.share_in(hit.window) for box in objects[hit.source]), default=0) for hit in plain]
            right = [hit for hit, share in zip(plain, shares, strict=True) if share >= LEAST_SHARE][:30]
            wrong = [hit for hit, share in zip(plain, shares, strict=True) if not share][:12]
            for chance in map(random.Random, range(arguments.draws)):
                liked, avoided = (chance.sample(hits, max(COUNTS)) for hits in (right, wrong))
                others = {each: objects[each] for each in objects.keys() - {hit.source for hit in liked + avoided}}
                found = {"words": plain}
                for count in COUNTS:
                    found[f"{count} liked"] = every_hit(client, None, Mode.HYBRID, images=liked[:count])
                    found[f"words, {count} liked"] = every_hit(client, name, Mode.HYBRID, images=liked[:count])
                    found[f"words, {count} avoided"] = every_hit(client, name, Mode.HYBRID, not_images=avoided[:count])
                for way, hits in found.items():
                    figures[way].append(Ranking.judged(hits, others, rows).average_precision(np.ones(len(rows))))
    print(json.dumps({way: round(float(np.nanmean(each)), 3) for way, each in sorted(figures.items())}, indent=1))


if __name__ == "__main__":
    main()
