"""The page of `splitgcn serve`, in real Chromium."""

import base64
import contextlib
import json
import threading
from functools import partial

import numpy as np
import pytest
from drawings import SPLIT_BOX, SPLIT_EXTREMES, encoded, split_scene, team_pictures
from PIL import Image
from playwright.sync_api import expect

from splitgcn.data.reading import read_instances
from splitgcn.evaluation.metrics import iou
from splitgcn.function.server import Server
from splitgcn.function.settings import Settings
from splitgcn.images import decode_image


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


def settled(page):
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
    return page.locator("#outline").inner_html()


def with_picture(page, data=None):
    drop(page, "a.png", data or encoded(split_scene()[0]))
    expect(page.locator("#hint")).not_to_contain_text("Drop a picture")


def box(page):
    return answered(page, lambda: drag(page, SPLIT_BOX[:2], SPLIT_BOX[2:]))


def test_box_clicks_undo_redo_drag_and_download(browser, tmp_path):
    name, data = "my <i>photo.jpg", team_pictures()["sideways.jpg"]
    with opened(browser, Settings()) as page:
        drop(page, "<img src=x>.txt", b"words")
        expect(page.locator("#error")).to_contain_text("<img src=x>.txt: the image is damaged, or is none of JPEG")
        drop(page, name, data)
        expect(page.locator("#hint")).to_contain_text("Drag a box")
        before = np.vstack(box(page))
        expect(page.locator("#time")).to_contain_text("2 parts in")
        first = settled(page)

        answered(page, lambda: page.mouse.click(*at(page, 112, 80)))
        second = settled(page)
        answered(page, lambda: page.mouse.click(*at(page, 185, 80), button="right"))
        assert [page.locator(f"#marks .{side}").count() for side in ("inside", "outside")] == [1, 1]
        page.click("#undo")
        page.keyboard.press("Control+z")
        assert settled(page) == first != second
        page.keyboard.press("Control+Shift+Z")
        assert settled(page) == second
        page.keyboard.press("Control+z")

        vertex = before[:, 0].argmax()
        after = np.vstack(answered(page, lambda: drag(page, before[vertex], (208, 80))))
        np.testing.assert_allclose(after[vertex], (208, 80), atol=0.3)
        assert (after != before).any(axis=1).sum() > 2
        clicked = np.vstack(answered(page, lambda: page.mouse.click(*at(page, 45, 80), button="right")))
        assert after[vertex].tolist() in clicked.tolist()
        page.click("#undo")

        answered(page, lambda: drag(page, (104, 0.5), (122, 159.5)))  # a second box starts the next object
        with page.expect_download() as download:
            page.click("#download")
        download.value.save_as(tmp_path / "annotations.json")
        page.select_option("#objects", index=0)
        expect(page.locator("#outline .part")).to_have_count(2)
    (tmp_path / name).write_bytes(data)
    body, pole = read_instances(tmp_path)
    assert iou(body.mask(), split_scene()[1]) > 0.9
    assert pole.bbox[3] > 150
    area = json.loads((tmp_path / "annotations.json").read_text())["annotations"][0]["area"]
    assert area == pytest.approx(body.mask().sum(), rel=0.02)


def test_a_slipped_click_starts_an_object_and_the_later_of_two_opposite_clicks_wins(browser):
    with opened(browser, Settings()) as page:
        with_picture(page)
        assert answered(page, lambda: drag(page, (70.5, 80.5), (72, 81)))
        for button, side in (("right", "outside"), ("left", "inside")):
            with page.expect_request(lambda request: request.method == "POST") as sent:
                page.mouse.click(*at(page, 160.5, 80.5), button=button)
            settled(page)
            assert len(sent.value.post_data_json["neg_points"]) == (side == "outside")
        assert len(sent.value.post_data_json["pos_points"]) == 2


def test_a_failed_or_hung_request_loses_nothing(browser):
    with opened(browser, Settings()) as page:
        with_picture(page)
        box(page)
        first = settled(page)
        answered(page, lambda: page.mouse.click(*at(page, 112, 80)))
        page.route("**/", lambda route: route.fulfill(status=500, body="no"), times=1)
        page.mouse.click(*at(page, 185, 80), button="right")
        expect(page.locator("#error")).to_contain_text("server failed")
        page.click("#undo")
        assert settled(page) == first

        held = []
        page.route("**/", lambda route: held.append(route), times=1)
        page.mouse.click(*at(page, 112, 80))
        page.keyboard.press("Enter")
        with page.expect_download():
            page.click("#download")
        expect(page.locator("#stage")).to_have_attribute("aria-busy", "true")
        held[0].continue_()
        expect(page.locator("#objects option")).to_have_count(2)  # Enter had waited its turn

        with page.expect_event("dialog") as warning:
            page.evaluate("setTimeout(() => location.reload())")
        assert warning.value.type == "beforeunload"
        warning.value.dismiss()


@pytest.mark.parametrize("kind", ["12-bit PNG", "turned WebP"])
def test_a_picture_is_shown_as_the_library_reads_it(browser, kind):
    image, exif = split_scene()[0], Image.Exif()
    exif[0x0112] = 6
    deep, turned = image[..., 0].astype(np.uint16) * 16, np.ascontiguousarray(np.rot90(image))
    data = encoded(deep) if kind == "12-bit PNG" else encoded(turned, "WEBP", lossless=True, exif=exif)
    with opened(browser, Settings()) as page:
        with_picture(page, data)
        shown = base64.b64decode(page.get_attribute("#picture", "src").partition(",")[2])
    assert np.abs(decode_image(shown, upright=False)[..., 0] - image[..., 0].astype(int)).max() <= 1


def test_zooming_by_wheel_and_by_pinch_keeps_clicks_on_their_pixels(browser):
    with opened(browser, Settings()) as page:
        with_picture(page)
        whole, (x, y) = page.locator("#picture").bounding_box(), at(page, 70, 80)
        page.mouse.move(x, y)
        page.mouse.wheel(0, -300)
        page.wait_for_function("(width) => picture.getBoundingClientRect().width > 1.9 * width", arg=whole["width"])
        np.testing.assert_allclose(at(page, 70, 80), (x, y), atol=1.5)

        touch = partial(page.context.new_cdp_session(page).send, "Input.dispatchTouchEvent")
        for kind, spread in (("touchStart", 40), ("touchMove", 60), ("touchEnd", None)):
            fingers = [{"x": x + side * spread, "y": y, "id": side + 1} for side in (-1, 1)] if spread else []
            touch({"type": kind, "touchPoints": fingers})
        assert page.locator("#picture").bounding_box()["width"] == pytest.approx(3 * whole["width"], rel=0.02)
        with page.expect_request(lambda request: request.method == "POST") as sent:
            touch({"type": "touchStart", "touchPoints": [dict(zip("xy", at(page, 75, 85), strict=True))]})
            touch({"type": "touchEnd", "touchPoints": []})
        np.testing.assert_allclose(sent.value.post_data_json["pos_points"], [(75, 85)], atol=0.2)
        settled(page)
        page.click("#fit")
        assert page.locator("#picture").bounding_box() == pytest.approx(whole)


def test_delse_starts_from_four_clicks(browser):
    with opened(browser, Settings(method="delse")) as page:
        page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": encoded(split_scene()[0])})
        expect(page.locator("#hint")).to_contain_text("top, bottom, left and right")
        assert len(answered(page, lambda: [page.mouse.click(*at(page, *point)) for point in SPLIT_EXTREMES])) == 2
