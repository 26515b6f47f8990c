"""The object in one of CVAT's rectangles, which may be rotated."""

import cv2
import numpy as np

from ..geometry.outline import Outline
from ..geometry.region import to_outline
from .predictor import Predictor


def outline_in(predictor: Predictor, image: np.ndarray, corners: np.ndarray, degrees: float) -> Outline:
    """`corners`, (2, 2), are the rectangle's before it is turned clockwise about its middle.

    A rotated one is turned upright with its surroundings, and its answer turned back.
    """
    frame, centre, sides = (image.shape[1], image.shape[0]), corners.mean(axis=0), np.ptp(corners, axis=0)
    if degrees % 180 == 0:
        is_on_frame = np.all((corners[0] < frame) & (corners[1] > 0))
        return predictor.predict(image, corners) if is_on_frame else Outline(())
    size = np.ceil(np.minimum(1.4 * sides + 6, 2 * max(frame))).astype(int)
    angle = np.radians(degrees)
    turn = np.array([(np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))])
    to_image = np.column_stack([turn, centre - 0.5 + turn @ (0.5 - size / 2)])  # between pixel centres
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    upright = cv2.warpAffine(image, to_image, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    outline = predictor.predict(upright, [(size - sides) / 2, (size + sides) / 2])
    return to_outline([(ring - size / 2) @ turn.T + centre for ring in outline.rings], np.empty((0, 3)), frame)
