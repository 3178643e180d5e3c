"""Fills HF_HOME and NUMBA_CACHE_DIR with all that the services would otherwise download or compile as they start.

It uses the services, so a model that does not work fails the build. SKYCAPTION_MODEL chooses the model.
"""

import tempfile
from io import BytesIO

from PIL import Image

from captioner_svc.relations.detectors import Detr
from matcher_svc.index import Index
from skycaption import Client


def use_services() -> None:
    picture = BytesIO()
    Image.new("RGB", (224, 224), "green").save(picture, "PNG")
    with tempfile.TemporaryDirectory() as archive, Client.local(archive) as client:
        client.add(picture.getvalue())
        client.search("a green field")
        client.find("buildings", size="30px")


if __name__ == "__main__":
    Detr(device="cpu")
    Index.warm()
    use_services()
