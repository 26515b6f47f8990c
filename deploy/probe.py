"""A test request, sent from inside CVAT's container as CVAT sends its own: by the same route, library and proxy."""

import base64
import io
import json
from dataclasses import dataclass

from PIL import Image, ImageDraw

from .host import CVAT, Host, ask

SEND = """
import json, sys, requests
request = json.load(sys.stdin)
proxy = requests.utils.select_proxy(request["url"], requests.utils.get_environ_proxies(request["url"]))
try:
    reply = requests.post(**request, timeout=60)
    reply.raise_for_status()
except requests.RequestException as error:
    print(json.dumps({"failure": str(error), "proxied": bool(proxy)}))
else:
    print(reply.text)
"""


@dataclass(frozen=True)
class Reply:
    failure: str | None = None
    proxied: bool = False  # whether the failed request went to a proxy
    device: str | None = None  # which releases before 0.4 do not say
    fallback: str | None = None  # why that is not the device that was asked for


def probe(host: Host, function: str, port: int | None) -> Reply:
    if host.through_dashboard:
        dashboard = f"{host.setting('CVAT_NUCLIO_HOST', 'nuclio')}:{host.setting('CVAT_NUCLIO_PORT', '8070')}"
        url = f"http://{dashboard}/api/function_invocations"
        route = {"function-name": function, "function-namespace": host.namespace, "project-name": "cvat", "path": "/"}
        headers = {f"x-nuclio-{name}": value for name, value in (route | {"invoke-via": "domain-name"}).items()}
    else:
        url, headers = f"http://host.docker.internal:{port}", {}
    request = json.dumps({"url": url, "headers": headers, "json": _body()})
    sent = ask("docker", "exec", "--interactive", CVAT, "python3", "-c", SEND, stdin=request)
    try:
        answer = json.loads(sent.stdout)
    except ValueError:
        answer = None
    match answer:
        case {"failure": failure, "proxied": proxied}:
            return Reply(failure, proxied)
        case {"polygons": [_, *_]}:
            return Reply(device=answer.get("device"), fallback=answer.get("fallback"))
    return Reply(f"{url} answered {sent.stdout or sent.stderr!r:.200}")


def _body() -> dict:
    picture, file = Image.new("RGB", (160, 120), "white"), io.BytesIO()
    ImageDraw.Draw(picture).ellipse((30, 20, 130, 100), "firebrick")
    picture.save(file, "PNG")
    image = base64.b64encode(file.getvalue()).decode()
    extremes = [[31, 60], [80, 21], [129, 60], [80, 99]]  # with the box as well, it suits either method
    return {"image": image, "obj_bbox": [[30, 20], [131, 101]], "pos_points": extremes, "report_device": True}
