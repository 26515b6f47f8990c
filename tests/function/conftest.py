import io
import json
import logging
import shutil

import nuclio_sdk
import pytest
from playwright.sync_api import expect, sync_playwright

from splitgcn.function import handler


class Function:
    """The handler as Nuclio's wrapper drives it, with the SDK's own events and context."""

    def __init__(self):
        self.log = io.StringIO()
        logger = nuclio_sdk.Logger(logging.DEBUG, name=f"test-{id(self)}")
        logger.set_handler("default", self.log, nuclio_sdk.logger.JSONFormatter())
        self.context = nuclio_sdk.Context(logger)
        handler.init_context(self.context)

    def call(self, body, agent="CVAT/2.73.0 python-requests/2.32", content_type="application/json"):
        message = dict.fromkeys(["id", "path", "url", "type", "type_version", "version"], "")
        message |= dict.fromkeys(["size", "timestamp", "shard_id", "num_shards"], 0)
        message |= {"trigger": {"kind": "http", "name": "http"}, "fields": {}, "method": "POST"}
        message |= {"headers": {"User-Agent": agent} if agent else {}, "content_type": content_type}
        message["body"] = body if isinstance(body, bytes) else json.dumps(body).encode()
        event = nuclio_sdk.Event.deserialize(message, kind=nuclio_sdk.event.EventDeserializerKinds.msgpack)
        response = handler.handler(self.context, event)
        assert response.content_type == "application/json"
        return response.status_code, json.loads(response.body)


@pytest.fixture(scope="session")
def function():
    return Function()


@pytest.fixture
def start(monkeypatch):
    """Start another function, with these settings in its environment."""

    def start(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"SPLITGCN_{name.upper()}", value)
        return Function()

    return start


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
