"""What the function and the plugin say to each other, through a CVAT server that knows of neither.

CVAT drops every key of a request that it does not know, but passes on `text_prompts` whatever it holds. It drops the
body of an error, and shifts `shapes` alone back from a region of interest.
"""

from typing import Any

from splitgcn.errors import InputError
from splitgcn.geometry.bridges import cvat_points

from .response import Answer, mask_shapes
from .settings import OUTPUTS

KEY = "splitgcn"
PROTOCOL = 1  # the plugin steps aside for any other
OPTIONS = ("polygons", "pins", "drags", "tolerance", "rotation", "output", "preview", "track")


def options_in(body: dict[str, Any]) -> dict[str, Any] | None:
    """The keys that the plugin adds to a request, or None where it is not the plugin's."""
    carried = body.get("text_prompts")
    if not isinstance(carried, dict) or not isinstance(options := carried.get(KEY), dict):
        return None
    return {key: options[key] for key in OPTIONS if key in options}


def respond(answer: Answer, options: dict[str, Any], default_output: str) -> dict[str, Any]:
    """The shapes to save, and after them the masks for CVAT's preview, if the options name a kind of those."""
    output, preview = options.get("output") or default_output, options.get("preview")
    if output not in OUTPUTS or preview not in (None, *OUTPUTS):
        raise InputError(f"`output` and `preview` are each {' or '.join(OUTPUTS)}")
    if output == "mask":
        shapes = mask_shapes(answer, output)
    else:
        shapes = [{"type": "polygon", "points": cvat_points(part)} for part in answer.simple.parts]
    previews = [shape | {"preview": True} for shape in mask_shapes(answer, preview)] if preview else []
    return {KEY: PROTOCOL, "shapes": shapes + previews}


def failure(reason: str) -> dict[str, Any]:
    """To be sent with status 200, so that it reaches the annotator."""
    return {KEY: PROTOCOL, "error": reason}
