"""A test request, sent from inside CVAT's container so that it takes the route that CVAT's own requests take."""

import base64
import io
import json

from PIL import Image, ImageDraw

from .host import CVAT, Host, ask


def probe(host: Host, function: str, port: int | None) -> str | None:
    """Why the function does not answer with a shape, or None when it does."""
    if host.through_dashboard:
        dashboard = f"{host.setting('CVAT_NUCLIO_HOST', 'nuclio')}:{host.setting('CVAT_NUCLIO_PORT', '8070')}"
        url = f"http://{dashboard}/api/function_invocations"
        route = {"function-name": function, "function-namespace": host.namespace, "project-name": "cvat", "path": "/"}
        headers = [f"x-nuclio-{name}: {value}" for name, value in (route | {"invoke-via": "domain-name"}).items()]
    else:
        url, headers = f"http://host.docker.internal:{port}", []
    options = [word for header in ("Content-Type: application/json", *headers) for word in ("--header", header)]
    curl = ["curl", "--silent", "--show-error", "--fail", "--max-time", "60", "--noproxy", "*", "--data-binary", "@-"]
    reply = ask("docker", "exec", "--interactive", CVAT, *curl, *options, url, stdin=_request())
    if reply.returncode:
        return f"{url}: {reply.stderr.strip()}"
    try:
        answer = json.loads(reply.stdout)
    except ValueError:
        answer = None
    return None if isinstance(answer, dict) and answer.get("polygons") else f"{url} answered {reply.stdout!r:.120}"


def _request() -> str:
    picture, file = Image.new("RGB", (160, 120), "white"), io.BytesIO()
    ImageDraw.Draw(picture).ellipse((30, 20, 130, 100), "firebrick")
    picture.save(file, "PNG")
    image = base64.b64encode(file.getvalue()).decode()
    extremes = [[31, 60], [80, 21], [129, 60], [80, 99]]  # with the box as well, it suits either method
    return json.dumps({"image": image, "obj_bbox": [[30, 20], [131, 101]], "pos_points": extremes, "neg_points": []})
