"""Networks that find COCO's 80 kinds of object."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models import detection
from torchvision.ops import batched_nms, box_convert

from captioner_svc.devices import needing_gpu_memory, usable_device
from captioner_svc.settings import DetectorName
from skycaption.client.setups import LOWEST_SCORE
from skycaption.errors import ModelError
from skycaption.model.config import Pretrained
from skycaption.model.pretrained import WEIGHTS, load_transformer, reading_weights, weights_hash
from skycaption.rpc.scenes import Box, Detection
from skycaption.values import Pixels

DETR = Pretrained(source="facebook/detr-resnet-50", revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b")

_RCNN_WEIGHTS = detection.FasterRCNN_ResNet50_FPN_V2_Weights.COCO_V1
_CATEGORIES: list[str] = _RCNN_WEIGHTS.meta["categories"]
LABELS: Mapping[int, str] = {number: name for number, name in enumerate(_CATEGORIES) if number and name != "N/A"}
"""By COCO's category numbers, which both networks use."""

# DETR was trained on short sides from 480 to 800 px. The small end is over twice as fast, and loses mainly tiny
# objects, which a description leaves out anyway.
_SHORT_SIDE, _LONG_SIDE, _LEAST_SIDE = 512, 1024, 32
_SAME_OBJECT_IOU = 0.7


class Detector(ABC):
    def __init__(self, network: nn.Module, device: str | None) -> None:
        self._device = usable_device(device)
        with needing_gpu_memory():
            self._network = network.eval().to(self._device)

    @torch.inference_mode()
    def detect(self, picture: Pixels) -> list[Detection]:
        """Every object that scores `LOWEST_SCORE` or more, the surest first."""
        image = Image.fromarray(picture)
        scale = min(_SHORT_SIDE / min(image.size), _LONG_SIDE / max(image.size))
        width, height = (max(round(side * scale), _LEAST_SIDE) for side in image.size)
        resized = torch.from_numpy(np.array(image.resize((width, height), Image.Resampling.BILINEAR)))
        with needing_gpu_memory():
            outputs = self._run(resized.to(self._device).permute(2, 0, 1) / 255)
            boxes, scores, numbers = (part.cpu() for part in outputs)
        kept = batched_nms(boxes, scores, numbers, _SAME_OBJECT_IOU)
        rows = zip(boxes[kept].clamp(0, 1).tolist(), scores[kept].tolist(), numbers[kept].tolist(), strict=True)
        found = (
            Detection(LABELS[number], round(score, 4), Box(*(round(edge, 4) for edge in box)))
            for box, score, number in rows
            if number in LABELS and score >= LOWEST_SCORE
        )
        return [each for each in found if each.box.area > 0]

    @abstractmethod
    def _run(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Boxes as in `Box`, scores and category numbers, for pixels of shape (3, height, width) from 0 to 1."""


class Detr(Detector):
    """`weights` is a folder that holds a copy of the hub's config.json and model.safetensors."""

    def __init__(self, weights: Path | None = None, device: str | None = None) -> None:
        pretrained = DETR
        if weights:
            # No model was trained on the detector, so whichever weights are there will do.
            revision = weights_hash(weights) if (weights / WEIGHTS).is_file() else ""
            pretrained = Pretrained(source=str(weights.absolute()), revision=revision)
        super().__init__(load_transformer("DetrForObjectDetection", pretrained), device)

    def _run(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        mean, deviation = pixels.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
        output = self._network(pixel_values=((pixels - mean) / deviation)[None])
        # The last class is "no object".
        scores, numbers = output.logits[0].softmax(-1)[:, :-1].max(-1)
        return box_convert(output.pred_boxes[0], "cxcywh", "xyxy"), scores, numbers


class FasterRcnn(Detector):
    """torchvision's `fasterrcnn_resnet50_fpn_v2`. `weights` is a safetensors file of its state."""

    def __init__(self, weights: Path | None = None, device: str | None = None) -> None:
        network = detection.fasterrcnn_resnet50_fpn_v2(
            num_classes=len(_CATEGORIES), min_size=_SHORT_SIDE, max_size=_LONG_SIDE
        )
        with reading_weights(weights or Path(torch.hub.get_dir())):
            network.load_state_dict(load_file(weights) if weights else _download_rcnn())
        super().__init__(network, device)

    def _run(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (output,) = self._network([pixels])
        _, height, width = pixels.shape
        return output["boxes"] / pixels.new_tensor([width, height] * 2), output["scores"], output["labels"]


def load_detector(name: DetectorName, weights: Path | None = None, device: str | None = None) -> Detector:
    if weights and not weights.exists():
        raise ModelError(f"SKYCAPTION_DETECTOR_WEIGHTS names {weights}, which does not exist. Correct or unset it.")
    return (Detr if name == "detr" else FasterRcnn)(weights, device)


def _download_rcnn() -> Mapping[str, Tensor]:
    try:
        state: Mapping[str, Tensor] = _RCNN_WEIGHTS.get_state_dict(progress=False, check_hash=True, weights_only=True)
    except OSError as error:
        raise ModelError(
            f"Cannot download Faster R-CNN's weights from {_RCNN_WEIGHTS.url}. Check the network, name a safetensors "
            "copy in SKYCAPTION_DETECTOR_WEIGHTS, or unset SKYCAPTION_DETECTOR to use DETR."
        ) from error
    return state
