"""A box, a click and a tracked frame through the handler, with only what the image installs. `.ci/image` runs this."""

import base64
import json
import logging
from pathlib import Path

import nuclio_sdk

from splitgcn.function import handler

SAMPLE = base64.b64encode((Path(__file__).parents[1] / "docs" / "sample.jpg").read_bytes()).decode()
BOX = [[0, 62], [331, 512]]

context = nuclio_sdk.Context(nuclio_sdk.Logger(logging.INFO))
handler.init_context(context)


def call(**body):
    event = nuclio_sdk.Event(body={"image": SAMPLE} | body, headers={"User-Agent": "CVAT/2.73.0"})
    response = handler.handler(context, event)
    assert response.status_code == 200, response.body
    return json.loads(response.body)


boxed = call(obj_bbox=BOX, track=True)
assert len(boxed["polygons"]) >= 2, "the pole cuts the man apart"
assert len(call(track=boxed["track"])["polygons"]) >= 2
assert call(obj_bbox=BOX, pos_points=[[60, 300]])["shapes"]
print("The image's Python and packages answer.")
