"""The library's face: a picture, a box and clicks in, an outline out."""

import hashlib
import threading
from collections.abc import Hashable
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .backends import Encode, Step, fast_encoder, fast_field
from .cache import Cache
from .checkpoint import load_weights
from .crop import Crop
from .devices import pick_device
from .errors import InputError
from .network.embedding import Scene
from .network.encoder import Features
from .network.field import Field
from .network.splitgcn import SplitGCN
from .outline import Outline
from .prompt import Prompt
from .region import to_outline
from .replay import obeying, replay
from .rings import Rings

MEGABYTE = 2**20


class Predictor:
    """Answers depend on the arguments alone; caches only make them quicker. Safe to share between threads."""

    def __init__(self, network: SplitGCN, encode: Encode, step: Step) -> None:
        self.network, self._encode, self._step = network.eval(), encode, step
        self.device = network.field.head.weight.device
        self._crops = Cache[np.ndarray](12 * MEGABYTE, lambda pixels: pixels.nbytes)
        self._features = Cache[Features](48 * MEGABYTE, lambda features: sum(level.nbytes for level in features))
        self._fields = Cache[Field](24 * MEGABYTE, lambda field: sum(maps.nbytes for maps in field))
        self._phis = Cache[np.ndarray](16 * MEGABYTE, lambda phi: phi.nbytes)
        self._lock = threading.Lock()

    @classmethod
    def load(cls, weights: str | Path | None = None, device: str | None = None) -> Self:
        """The weights in a folder, or the bundled ones, on the named device or the best one."""
        network, where = load_weights(weights), pick_device(device)
        return cls(network.to(where), fast_encoder(network.config, where), fast_field(network.field))

    def predict(
        self,
        image: np.ndarray,
        box: ArrayLike,
        positive: ArrayLike = (),
        negative: ArrayLike = (),
        *,
        key: Hashable | None = None,
    ) -> Outline:
        """The object in `box`, `(x0, y0, x1, y1)`, given `(x, y)` clicks inside and outside it.

        `image` is `(height, width, 3)` uint8 RGB, as `read_image` gives it. Calls that share a `key` promise
        the same pixels, which saves reading a large image again for each click.
        """
        image = np.asarray(image)
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise InputError(f"the image must be (height, width, 3) uint8 RGB, not {image.shape} {image.dtype}")
        frame, config = (image.shape[1], image.shape[0]), self.network.config
        prompt = Prompt.parse(box, positive, negative).within(frame)
        box, crop = self._window(prompt, frame)
        clicks = prompt.clicks[crop.holds(prompt.clicks[:, :2])]
        local = np.column_stack([crop.to_crop(clicks[:, :2]), clicks[:, 2]])
        with self._lock, torch.inference_mode():
            pixels = crop.cut(image) if key is None else self._crops.get((key, crop), lambda: crop.cut(image))
            field, phi = self._field(pixels, crop, box, local / (crop.size, crop.size, 1))
            scene = Scene.of(field, torch.from_numpy(pixels).to(self.device).float(), crop.pitch, config.motion)
            rings = self.network.compose(scene, Rings.on_zero_level(phi, crop.size, config.spacing), local)
        return to_outline([crop.to_image(ring) for ring in rings.each()], prompt.clicks, frame)

    def warm_up(self) -> None:
        """Answer once at each crop size, so that the first real request is as quick as the rest."""
        side = 2 * self.network.config.large_from
        image = np.zeros((side, side, 3), np.uint8)
        image[8 : side // 5, 8 : side // 5] = 200
        for reach in (side // 4, side):
            self.predict(image, (0, 0, reach, reach), positive=[(20, 20)])

    def _window(self, prompt: Prompt, frame: tuple[int, int]) -> tuple[np.ndarray, Crop]:
        """The box and its crop. The box grows to take in each inside click that is not well within the crop."""
        box, config = prompt.box, self.network.config
        for point in prompt.positive:
            slack = np.maximum(0.7 * config.context * (box[1] - box[0]), 1.5)
            if np.any(np.maximum(box[0] - point, point - box[1]) > slack):
                grown = np.array([np.minimum(box[0], point), np.maximum(box[1], point)])
                box = (grown + 0.3 * (grown - box)).clip(0, frame)  # the object goes on past the click
        return box, Crop.around(box, frame, config)

    def _field(self, pixels: np.ndarray, crop: Crop, box: np.ndarray, clicks: np.ndarray) -> tuple[Field, np.ndarray]:
        """The field after every click, and its level set as an array that obeys them."""
        view = hashlib.sha256(pixels.data).digest()
        question = view, crop, box.tobytes()

        def tensor(values: ArrayLike) -> Tensor:
            return torch.tensor(values, dtype=torch.float32, device=self.device)[None]

        def run(order: np.ndarray, previous: np.ndarray | None) -> Field:
            features = self._features.get(view, lambda: self._encode(pixels))
            prompt = tensor(crop.to_crop(box) / crop.size), tensor(crop.extent), tensor(order)
            return self._step(features, *prompt, None if previous is None else tensor(previous[None]))

        def field(order: np.ndarray, previous: np.ndarray | None) -> Field:
            return self._fields.get((question, order.tobytes()), lambda: run(order, previous))

        def level_set(order: np.ndarray, previous: np.ndarray | None) -> np.ndarray:
            """Cached apart from the whole field, since a replay needs only this of the earlier clicks."""
            key = question, order.tobytes()
            return self._phis.get(key, lambda: obeying(field(order, previous).phi[0, 0].cpu().numpy(), order))

        last = replay(clicks, level_set)
        return field(*last), level_set(*last)
