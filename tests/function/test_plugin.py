"""The plugin in real Chromium, between a stand-in for CVAT's page and the real handler."""

import json
from pathlib import Path

import numpy as np
import pytest
from drawings import PASSING, PASSING_BOX, SPLIT_BOX, passing_scene, request, split_scene, square
from playwright.sync_api import expect

from splitgcn.deploy import plugin
from splitgcn.deploy.staging import Function

BOX = {"obj_bbox": np.reshape(SPLIT_BOX, (2, 2)).tolist()}
IMAGE = request(split_scene()[0], SPLIT_BOX)["image"]
PASSED_ON = ("obj_bbox", "pos_points", "neg_points", "text_prompts")
PAGE = """<div class="cvat-canvas-container"><div id="cvat_canvas_wrapper"></div></div>
<script>window.description = %s</script><script type="module" src="/stand-in.js"></script>"""
KEPT = {"frame": 0, "label_id": 2, "z_order": 5, "occluded": True, "attributes": [{"spec_id": 1, "value": "<b>"}]}


class Cvat:
    """A page, and the server behind it. That holds requests, fails them or drops their keys, as a test tells it."""

    def __init__(self, page, function):
        self.page, self.function, self.sent, self.held = page, function, [], None
        self.passed_on, self.failures, self.frames = PASSED_ON, {}, [IMAGE]
        html = PAGE % json.dumps(Function().config()["spec"]["description"])
        page.route("**/", lambda route: route.fulfill(body=html, content_type="text/html"))
        page.route("**/stand-in.js", lambda route: route.fulfill(path=Path(__file__).with_name("cvat_stand_in.js")))
        page.route("**/api/**", lambda route: self.answer(route) if self.held is None else self.held.append(route))

    def open(self, before="0"):
        self.page.goto("http://localhost/")  # every request is answered above
        for _ in range(2):  # as from the server, and as a userscript
            self.page.add_script_tag(content=plugin.ui_files()[plugin.SCRIPT_PATH])
        self.page.evaluate(f"{before}; cvat.load()")

    def answer(self, route):
        self.sent.append(body := json.loads(route.request.post_data))
        if failure := self.failures.get(len(self.sent)):
            route.fulfill(status=failure, body="Error for url")
            return
        status, reply = self.function.call(
            {key: body.get(key) for key in self.passed_on} | {"image": self.frames[body["frame"]]}
        )
        route.fulfill(status=status, json=reply if status == 200 else "Error for url")

    def release(self):
        while not self.held:
            self.page.wait_for_timeout(10)
        with self.page.expect_request_finished():
            self.answer(self.held.pop())
        self.page.wait_for_timeout(100)

    def __getattr__(self, name):
        return lambda *args: self.page.evaluate(f"args => cvat.{name}(...args)", args)


@pytest.fixture
def cvat(browser, function):
    with browser.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        (cvat := Cvat(page, function)).open()
        yield cvat
        assert faults == []


def kinds(cvat):
    return [(shape["type"], shape["group"]) for shape in cvat.shapes()]


def rectangle(box=SPLIT_BOX, **more):
    return KEPT | {"type": "rectangle", "points": list(box), "rotation": 0, "group": 0} | more


def test_done_saves_the_functions_polygons_in_a_new_group_as_one_step(cvat, function):
    assert [shape["type"] for shape in cvat.interact(BOX)] == ["mask"]
    cvat.done()
    polygons = function.call(BOX | {"image": IMAGE, "tolerance": 4 / 3})[1]["polygons"]
    assert [shape["points"] for shape in cvat.shapes()] == [np.ravel(part["exterior"]).tolist() for part in polygons]
    assert (kinds(cvat), cvat.history(), len(cvat.sent)) == ([("polygon", 5)] * 2, ["commit"], 1)
    assert cvat.shapes()[0]["z_order"] == 3


def test_a_mask_label_gets_one_mask_with_the_switch_on_too(cvat):
    cvat.page.evaluate("cvat.state.annotation.drawing.activeLabelID = 1")
    cvat.setTools({"convertMasksToPolygons": True})
    assert len(cvat.interact(BOX)) == 2
    cvat.done()
    assert (kinds(cvat), cvat.history()) == ([("mask", 0)], ["put"])


@pytest.mark.parametrize("fails", [False, True])
def test_the_slider_counts_where_it_was_left_and_a_failure_then_loses_nothing(cvat, fails):
    cvat.failures = {3: 503} if fails else {}
    for accuracy in (9, 13):
        cvat.setTools({"approxPolyAccuracy": 9})
        cvat.interact(BOX)
        cvat.setTools({"approxPolyAccuracy": accuracy})
        cvat.done()
    coarse, _, fine, _ = (len(shape["points"]) for shape in cvat.shapes())
    assert fine == coarse if fails else fine > 2 * coarse


def test_another_interactor_is_left_alone_even_after_a_late_answer(cvat):
    cvat.held = []
    cvat.page.evaluate("box => void cvat.interact(box)", BOX)
    cvat.cancel()
    cvat.release()
    cvat.held = None
    cvat.interact(BOX, "sam")
    cvat.done()
    assert (kinds(cvat), "text_prompts" in cvat.sent[-1]) == ([("mask", 0)] * 2, False)


@pytest.mark.parametrize("lack", ["commit", "text_prompts", "a valid request"])
def test_on_a_cvat_that_lacks_something_it_steps_aside(cvat, lack):
    if lack == "commit":
        cvat.open("delete cvat.core.classes.Job.prototype.annotations.commit")
    cvat.passed_on = [key for key in PASSED_ON if key != lack]
    cvat.failures = {1: 400} if lack == "a valid request" else {}
    cvat.interact(BOX)
    cvat.done()
    assert kinds(cvat) == [("mask", 0)] * 2


def test_errors_come_in_words_and_not_as_markdown(cvat):
    def error(prompt):
        return cvat.page.evaluate("prompt => cvat.interact(prompt).catch((error) => error.message)", prompt)

    assert "the box lies outside the 240 x 160 image" in error({"obj_bbox": [[300, 300], [400, 400]]})
    assert r"\[a\]\(b\)" in error({"obj_bbox": [["[a](b)", 0], [9, 9]]})
    cvat.failures = {3: 503}
    assert "splitgcn doctor" in error(BOX)


@pytest.fixture
def drag(cvat):
    """Drags a saved polygon's top vertex, with the answer held back. Returns a count of the vertices that moved."""
    cvat.setTools({"approxPolyAccuracy": 12})
    cvat.interact(BOX)
    cvat.done()
    before, cvat.held = np.reshape(cvat.shapes()[0]["points"], (-1, 2)), []
    top = int(before[:, 0].argmax())

    def drag(*modifiers):
        cvat.drag(top, (before[top] + (14, 0)).tolist(), *modifiers)
        return lambda: np.count_nonzero(np.abs(np.reshape(cvat.shapes()[0]["points"], (-1, 2)) - before).max(1) > 0.01)

    return drag


def test_a_drag_moves_its_neighbours_in_one_step_and_the_choice_is_remembered(cvat, drag):
    cvat.page.get_by_label("Drags move neighbours").check()
    moved = drag()
    assert moved() == 1
    cvat.release()
    assert (moved() > 2, cvat.history()) == (True, ["commit", "points"])
    cvat.open()
    expect(cvat.page.get_by_label("Drags move neighbours")).to_be_checked()


@pytest.mark.parametrize(("chosen", "ctrl"), [(False, False), (True, True)])
def test_a_plain_drag_asks_nothing(cvat, drag, chosen, ctrl):
    cvat.page.get_by_label("Drags move neighbours").set_checked(chosen)
    moved = drag(ctrl)
    cvat.page.wait_for_timeout(100)
    assert (moved(), cvat.held) == (1, [])


@pytest.mark.parametrize(
    ("meanwhile", "left"),
    [
        ("cvat.state.annotation.player.frame.number = 1", 1),
        ("cvat.state.annotation.canvas.instance.mode = () => 'resize'", 1),
        ("cvat.job.annotations.get(0).then((states) => states[1].save())", 1),
        ("cvat.job.actions.undo()", 0),
    ],
)
def test_an_answer_that_comes_after_the_user_has_moved_on_changes_nothing(cvat, drag, meanwhile, left):
    cvat.page.get_by_label("Drags move neighbours").check()
    moved = drag()
    cvat.page.evaluate(f"async () => {{ await ({meanwhile}) }}")
    history = cvat.history()
    cvat.release()
    assert (moved(), cvat.history()) == (left, history)


def test_a_failed_drag_stays_plain_and_says_why(cvat, drag):
    cvat.page.get_by_label("Drags move neighbours").check()
    cvat.failures, moved = {2: 504}, drag()
    cvat.release()
    expect(cvat.page.get_by_role("alert")).to_contain_text("did not answer in time")
    assert moved() == 1


@pytest.mark.parametrize("keep", ["false", "true"])
def test_rectangles_become_grouped_polygons_with_all_that_they_had(cvat, keep):
    cvat.given([rectangle(), rectangle(group=2), rectangle((300, 300, 400, 400)), rectangle(lock=True)])
    assert cvat.act("Rectangles", {"parameters": {"Keep the rectangles": keep}}) == [0, 33, 66]
    polygons = [shape for shape in cvat.shapes() if shape["type"] == "polygon"]
    assert [shape["group"] for shape in polygons] == [5, 5, 2, 2]
    assert all(shape.items() >= KEPT.items() for shape in polygons)
    assert (len(cvat.shapes()), cvat.history()) == (8 if keep == "true" else 6, ["commit"])
    expect(cvat.page.get_by_role("alert")).to_contain_text("2 of the objects stayed as they were: locked; the box lies")


def test_fitting_one_part_fits_its_whole_object_and_no_other(cvat):
    rough = [square(43, 39, 103, 123), square(124, 38, 198, 123), square(5, 5, 20, 20)]
    groups = 1, 1, 0
    cvat.given(
        [
            KEPT | {"type": "polygon", "points": r.ravel().tolist(), "group": g}
            for r, g in zip(rough, groups, strict=True)
        ]
    )
    cvat.act("Fit", {"only": 0})
    other, *parts = cvat.shapes()
    assert (other["points"], [part["group"] for part in parts]) == (rough[2].ravel().tolist(), [1, 1])
    points = np.reshape([value for part in parts for value in part["points"]], (-1, 2))
    np.testing.assert_allclose([*points.min(axis=0), *points.max(axis=0)], SPLIT_BOX, atol=3)


def test_a_cancelled_action_changes_nothing_and_a_broken_one_keeps_what_is_done(cvat):
    cvat.given([rectangle()] * 4)
    cvat.act("Rectangles", {"cancelAfter": 1})
    assert (cvat.history(), len(cvat.sent)) == ([], 2)
    cvat.failures = {4: 503}
    cvat.act("Rectangles")
    assert (kinds(cvat), len(cvat.sent)) == ([("rectangle", 0)] * 3 + [("polygon", 5)] * 2, 4)


@pytest.fixture
def clip(cvat):
    """A polygon on the first frame of a clip in which its object splits, joins, goes and returns."""
    cvat.frames = [request(passing_scene(x)[0], PASSING_BOX)["image"] for x in PASSING]
    cvat.interact({"obj_bbox": np.reshape(PASSING_BOX, (2, 2)).tolist()})
    cvat.done()
    cvat.given([cvat.shapes()[0] | KEPT])
    return lambda count, **more: cvat.act("Track", {"parameters": {"Frames to follow": count}} | more)


def keyframes(cvat):
    """Each track's, as `frame` or for an outside one `-frame`."""
    return [[key["frame"] * (-1 if key["outside"] else 1) for key in track["shapes"]] for track in cvat.tracks()]


def test_tracking_writes_a_grouped_track_for_each_part_in_one_step(cvat, clip):
    (given,), steps = cvat.shapes(), len(cvat.history())
    assert clip(30)[-1] == 100
    assert keyframes(cvat) == [[0, 1, 2, 3, 4, -5, 7, 8], [2, 3, -4]]
    first, second = cvat.tracks()
    assert (cvat.shapes(), len(cvat.history()), first["group"], second["group"]) == ([], steps + 1, 5, 5)
    assert first["shapes"][0]["points"] == given["points"]
    assert (second["frame"], second["label_id"], second["shapes"][0]["attributes"]) == (2, 2, KEPT["attributes"])


def test_tracking_again_replaces_its_own_keyframes_and_never_a_persons(cvat, clip):
    clip(4)
    tracks = cvat.tracks()
    stale, corrected = tracks[0]["shapes"][3:5]
    corrected["points"][5] += 0.5
    cvat.given([], tracks)
    cvat.frames[3] = cvat.frames[1]
    cvat.page.evaluate("window.deletedFrame = 6")
    cvat.sent.clear()
    clip(6, frame=1)
    assert keyframes(cvat) == [[0, 1, 2, 3, 4, -5, 7, -8], [2, -3]]
    assert cvat.tracks()[0]["shapes"][4] == corrected and cvat.tracks()[0]["shapes"][3] != stale
    starts = {sent["frame"]: sent["text_prompts"]["splitgcn"]["track"] is True for sent in cvat.sent}
    assert starts == {1: True, 2: False, 3: False, 4: True, 5: False, 7: False}


def test_tracking_that_is_cancelled_or_fails_keeps_what_is_done(cvat, clip):
    clip(30, cancelAfter=0)
    assert keyframes(cvat) == [[0, 1, -2]]
    cvat.failures = {len(cvat.sent) + 3: 503}
    clip(30, frame=1)
    assert keyframes(cvat) == [[0, 1, 2, -3], [2, -3]]
    expect(cvat.page.get_by_role("alert")).to_contain_text(
        "1 of the objects were not followed to the end: the function is stopped"
    )
