"""The page of `splitgcn serve`, in real Chromium."""

import contextlib
import json
import shutil
import threading

import numpy as np
import pytest
from drawings import SPLIT_BOX, SPLIT_EXTREMES, encoded, split_scene, team_pictures
from playwright.sync_api import expect, sync_playwright

from splitgcn.data.reading import read_instances
from splitgcn.evaluation.metrics import iou
from splitgcn.function.server import Server
from splitgcn.function.settings import Settings

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@contextlib.contextmanager
def opened(browser, settings):
    with Server("127.0.0.1", 0, settings) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address, requests, faults = f"http://127.0.0.1:{server.server_port}/", [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        try:
            page.goto(address)
            yield page
        finally:
            server.shutdown()
        assert faults == []
        assert [url for url in requests if not url.startswith((address, "data:", "blob:"))] == []


def drop(page, name, data):
    script = """([name, bytes]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(bytes)], name));
        return transfer;
    }"""
    page.dispatch_event("main", "drop", {"dataTransfer": page.evaluate_handle(script, [name, list(data)])})


def at(page, x, y):
    frame = page.locator("#picture").bounding_box()
    return frame["x"] + x * frame["width"] / 240, frame["y"] + y * frame["height"] / 160


def answered(page, act):
    """The exteriors in the answer to what `act` does."""
    with page.expect_response(lambda response: response.request.method == "POST") as reply:
        act()
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
    return [np.array(part["exterior"]) for part in reply.value.json()["polygons"]]


def drag(page, start, end):
    page.mouse.move(*at(page, *start))
    page.mouse.down()
    page.mouse.move(*at(page, *end), steps=3)
    page.mouse.up()


def test_box_clicks_undo_drag_and_download(browser, tmp_path):
    name, data = "my <i>photo.jpg", team_pictures()["sideways.jpg"]
    with opened(browser, Settings()) as page:
        drop(page, "<img src=x>.txt", b"words")
        expect(page.locator("#error")).to_have_text("<img src=x>.txt is not a picture that this browser can read.")
        drop(page, name, data)
        expect(page.locator("#hint")).to_contain_text("Drag a box")
        answered(page, lambda: drag(page, SPLIT_BOX[:2], SPLIT_BOX[2:]))
        expect(page.locator("#time")).to_contain_text("2 parts in")
        first = page.locator("#outline").inner_html()

        answered(page, lambda: page.mouse.click(*at(page, 112, 80)))
        answered(page, lambda: page.mouse.click(*at(page, 185, 80), button="right"))
        assert [page.locator(f"#marks .{side}").count() for side in ("inside", "outside")] == [1, 1]
        assert page.locator("#outline").inner_html() != first
        answered(page, lambda: page.click("#undo"))
        before = np.vstack(answered(page, lambda: page.keyboard.press("Control+z")))
        assert page.locator("#outline").inner_html() == first

        vertex = before[:, 0].argmax()
        after = np.vstack(answered(page, lambda: drag(page, before[vertex], (208, 80))))
        np.testing.assert_allclose(after[vertex], (208, 80), atol=0.3)
        assert (after != before).any(axis=1).sum() > 2

        page.click("#next")
        answered(page, lambda: drag(page, (104, 0.5), (122, 159.5)))
        with page.expect_download() as download:
            page.click("#download")
        download.value.save_as(tmp_path / "annotations.json")
    (tmp_path / name).write_bytes(data)
    body, pole = read_instances(tmp_path)
    assert iou(body.mask(), split_scene()[1]) > 0.9
    assert pole.bbox[3] > 150
    area = json.loads((tmp_path / "annotations.json").read_text())["annotations"][0]["area"]
    assert area == pytest.approx(body.mask().sum(), rel=0.02)


def test_delse_starts_from_four_clicks(browser):
    with opened(browser, Settings(method="delse")) as page:
        page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": encoded(split_scene()[0])})
        expect(page.locator("#hint")).to_contain_text("top, bottom, left and right")
        assert len(answered(page, lambda: [page.mouse.click(*at(page, *point)) for point in SPLIT_EXTREMES])) == 2
