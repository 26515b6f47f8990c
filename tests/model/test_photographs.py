"""The bundled weights on real photographs from scikit-image: NASA's (public domain) and Rachel Michetti's (CC0).

The outlines are model-labelled, by another model than ours, to within a few pixels.
"""

import numpy as np
import pytest
from skimage import data

from splitgcn.evaluation.annotator import extreme_points
from splitgcn.evaluation.metrics import iou
from splitgcn.geometry.masks import tight_box
from splitgcn.geometry.raster import rasterise

OBJECTS = {
    "an astronaut, of many colours": (
        data.astronaut,
        """232 15 270 28 298 65 300 100 272 137 256 165 258 174 290 200 304 233 335 258 355 295 361 348 320 365 290 405
        278 460 279 512 40 512 24 460 27 340 42 285 65 245 113 205 114 185 135 157 183 148 178 130 158 110
        153 70 185 35""",
    ),
    "a space shuttle": (
        data.astronaut,
        """415 0 432 15 438 45 446 40 454 55 455 185 467 210 467 228 455 235 458 280 420 278 408 288 365 285 372 232
        354 228 356 205 376 175 378 60 386 40 394 48 398 15""",
    ),
    "a helmet": (
        data.astronaut,
        "400 343 450 355 485 395 497 450 512 470 512 512 279 512 278 460 290 405 320 365 355 349",
    ),
    "a badge": (
        data.astronaut,
        "171 349 190 354 203 367 208 386 203 405 190 418 171 423 152 418 139 405 134 386 139 367 152 354",
    ),
    "a cup": (
        data.coffee,
        """285 18 340 27 385 55 407 100 402 155 380 205 345 240 318 262 295 283 258 280 235 300 215 307 197 292 198 265
        215 238 190 200 175 150 173 100 190 58 230 28""",
    ),
}


@pytest.mark.parametrize("name", OBJECTS)
def test_objects_come_whole_from_a_box_and_from_extreme_points(predictor, delse, name):
    load, outline = OBJECTS[name]
    image = load()
    truth = rasterise([np.array(outline.split(), float).reshape(-1, 2)], image.shape).on_frame(image.shape)
    assert iou(predictor.predict(image, tight_box(truth)).mask(image.shape), truth) > 0.88
    assert iou(delse.predict(image, positive=extreme_points(truth)).mask(image.shape), truth) > 0.88
