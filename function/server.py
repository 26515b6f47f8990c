"""The handler behind a plain HTTP server, in place of Nuclio, with a page to try it on."""

import contextlib
import io
import logging
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import nuclio_sdk
from nuclio_sdk.logger import HumanReadableFormatter
from PIL import Image

from splitgcn.errors import InputError
from splitgcn.images import decode_image

from . import handler
from .request import check_size
from .settings import Settings

PAGE = Path(__file__).parent / "page"
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
LOSSLESS_PIXELS = 4_000_000  # the page gets a larger picture as JPEG, since it sends it with every request
POLICY = "default-src 'self'; img-src data:"  # the page loads nothing from outside


class Server(ThreadingHTTPServer):
    """Reads requests side by side, and answers them in turn on one worker, as Nuclio does."""

    request_queue_size = 128

    def __init__(self, host: str, port: int, settings: Settings) -> None:
        self.worker = ThreadPoolExecutor(1)
        try:
            super().__init__((host, port), _Connection)
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on {host}:{port}: {error}") from error
        logger = nuclio_sdk.Logger(logging.INFO)
        logger.set_handler("default", sys.stderr, HumanReadableFormatter())
        logging.getLogger("nuclio_sdk").propagate = False
        self.context = nuclio_sdk.Context(logger)
        self.worker.submit(handler.init_context, self.context, settings).result()

    def server_close(self) -> None:
        super().server_close()
        self.worker.shutdown(cancel_futures=True)


def _picture(context: nuclio_sdk.Context, event: nuclio_sdk.Event) -> nuclio_sdk.Response:
    """For the page: a picture file as the library reads it, in a form that every browser shows as it is."""
    try:
        image = decode_image(event.body, upright=True)
    except InputError as error:
        return handler.refuse(context, error)
    kind = "png" if image.shape[0] * image.shape[1] <= LOSSLESS_PIXELS else "jpeg"
    Image.fromarray(image).save(file := io.BytesIO(), kind, compress_level=1, quality=95)
    return nuclio_sdk.Response(body=file.getvalue(), content_type=f"image/{kind}")


class _Connection(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        """One of the page's own files by its name, and the page itself at any other path."""
        files = {f"/{file.name}": file for file in PAGE.iterdir() if file.suffix in TYPES}
        file = files.get(self.path, PAGE / "index.html")
        text = file.read_text("utf-8")
        predictor = self.server.context.user_data.predictor
        start = "extremes" if predictor.takes_extremes else "any" if predictor.config.any_start else "box"
        text = text.replace('data-start="box"', f'data-start="{start}"')
        self._send(nuclio_sdk.Response(body=text, content_type=TYPES[file.suffix]))

    def do_POST(self) -> None:
        context, length = self.server.context, self.headers.get("Content-Length", "")
        try:
            if not length.isdecimal() or len(length) > 18:
                raise InputError("the request needs a Content-Length")
            check_size(int(length))
        except InputError as error:
            self.close_connection = True
            self._send(handler.refuse(context, error))
            self._discard_body()
            return
        event = nuclio_sdk.Event(self.rfile.read(int(length)), headers=dict(self.headers), method="POST")
        try:
            answer = _picture if self.path == "/picture" else handler.handler
            response = self.server.worker.submit(answer, context, event).result()
        except Exception:
            context.logger.error_with("The handler failed", traceback=traceback.format_exc())
            response = nuclio_sdk.Response(body="The handler failed. The server's log says why.\n", status_code=500)
        self._send(response)

    def _send(self, response: nuclio_sdk.Response) -> None:
        body = response.body if isinstance(response.body, bytes) else response.body.encode()
        self.send_response(response.status_code)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", POLICY)
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def _discard_body(self) -> None:
        """Read on for a moment: closing on a client that is still sending would hide our answer from it."""
        self.connection.settimeout(1)
        deadline = time.monotonic() + 5
        with contextlib.suppress(OSError):
            while time.monotonic() < deadline and self.connection.recv(2**20):
                pass

    def log_message(self, format: str, *args: Any) -> None:
        """The handler does the logging."""
