"""Drawn frames and prompts for the benchmark, from a tiny object to a huge photograph."""

import base64
import io
from dataclasses import dataclass

import cv2
import numpy as np
import orjson
from PIL import Image


@dataclass(frozen=True)
class Workload:
    name: str
    frame: tuple[int, int]  # width, height
    side: int  # of the object
    kind: str = "JPEG"
    clicks: int = 0  # that the first request already has
    parts: int = 2
    annotators: int = 1  # who take turns, each on another frame

    @property
    def box(self) -> np.ndarray:
        return np.divide(self.frame, 2) + np.array([[-0.5], [0.5]]) * self.side

    def draw(self) -> np.ndarray:
        """A disc behind bars that cut it into `parts`, on a mottled ground, with grain as in a photograph."""
        rng, (width, height) = np.random.default_rng(list(self.name.encode())), self.frame
        image = cv2.resize(rng.integers(110, 200, (9, 12, 3), np.uint8), self.frame, interpolation=cv2.INTER_CUBIC)
        cv2.circle(image, (width // 2, height // 2), self.side // 2, (190, 50, 40), -1, cv2.LINE_AA)
        for x in np.linspace(self.box[0, 0], self.box[1, 0], self.parts + 1)[1:-1].astype(int):
            cv2.line(image, (x, 0), (x, height), (40, 60, 90), max(2, self.side // (3 * self.parts + 8)))
        grain = cv2.blur(rng.integers(0, 12, (256, 256, 3), np.uint8), (2, 2))
        return image + np.tile(grain, (height // 256 + 1, width // 256 + 1, 1))[:height, :width]

    def encode(self, image: np.ndarray) -> bytes:
        file = io.BytesIO()
        Image.fromarray(image).save(file, self.kind, quality=92, compress_level=1)
        return file.getvalue()

    def prompt(self, shift: int, more: int) -> tuple[list, list, list]:
        """The box moved by `shift` pixels, which makes it a new object, and its clicks with `more` added."""
        rng = np.random.default_rng(shift)
        points = self.box.mean(axis=0) + rng.uniform(-0.55, 0.55, (self.clicks + more, 2)) * self.side
        inside = np.linalg.norm(points - self.box.mean(axis=0), axis=1) < self.side / 2
        return (
            (self.box + np.array([shift % 5, shift // 5])).tolist(),
            points[inside].tolist(),
            points[~inside].tolist(),
        )


def request_body(file: bytes, frame: int, prompt: tuple[list, list, list]) -> bytes:
    """CVAT's request. Bytes after the picture's end make each `frame` a new one to the function."""
    image = base64.b64encode(file + bytes(frame)).decode()
    return orjson.dumps({"image": image} | dict(zip(("obj_bbox", "pos_points", "neg_points"), prompt, strict=True)))


WORKLOADS = (
    Workload("20 px object, 640 x 480 JPEG", (640, 480), 20),
    Workload("100 px object, 640 x 480 JPEG", (640, 480), 100),
    Workload("400 px object, 640 x 480 JPEG", (640, 480), 400),
    Workload("400 px object, 1080p JPEG", (1920, 1080), 400),
    Workload("400 px object, 4K JPEG", (3840, 2160), 400),
    Workload("400 px object, 4K PNG", (3840, 2160), 400, "PNG"),
    Workload("4,000 px object, 50-megapixel JPEG", (8660, 5774), 4000),
    Workload("400 px object, 10 clicks", (640, 480), 400, clicks=10),
    Workload("400 px object, 100 clicks", (640, 480), 400, clicks=100),
    Workload("900 px object behind 29 bars, 1080p JPEG", (1920, 1080), 900, parts=30),
    Workload("400 px object, 1080p JPEG, 8 annotators", (1920, 1080), 400, annotators=8),
)
