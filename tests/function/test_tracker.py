"""Tracks through the handler: a request's `track`, and CVAT's tracker protocol."""

import base64

import numpy as np
import pytest
from drawings import PASSING, PASSING_BOX, PASSING_PARTS, passing_scene, request
from safetensors.numpy import load, save

from splitgcn.geometry.masks import tight_box

IMAGES = [request(passing_scene(x)[0], PASSING_BOX)["image"] for x in PASSING]
RECTANGLE = {"type": "rectangle", "points": list(PASSING_BOX)}


@pytest.fixture(scope="module")
def state(function):
    return function.call(request(passing_scene(60)[0], PASSING_BOX) | {"track": True})[1]["track"]


def test_two_replicas_take_turns_on_one_track(function, start, state):
    replicas, counts = [function, start()], []
    for index, image in enumerate(IMAGES[1:]):
        status, reply = replicas[index % 2].call({"image": image, "track": state})
        assert (status, len(reply["track"])) == (200, len(state))
        state = reply["track"]
        counts.append(len(reply["polygons"]))
    assert counts == PASSING_PARTS[1:]


def test_polygons_that_start_a_track_stay_as_they_are(function):
    polygons = [{"exterior": [[30, 60], [90, 60], [90, 100], [30, 100]], "holes": []}]
    assert function.call({"image": IMAGES[0], "polygons": polygons, "track": True})[1]["polygons"] == polygons


def test_a_rectangle_follows_its_object_and_waits_while_that_is_hidden(function):
    status, reply = function.call({"image": IMAGES[0], "shapes": [RECTANGLE], "states": []})
    assert (status, reply["shapes"]) == (200, [RECTANGLE])
    for x, image in zip(PASSING[1:], IMAGES[1:], strict=True):
        last = reply["shapes"][0]["points"]
        _, reply = function.call({"image": image, "shapes": [None], "states": reply["states"]})
        wanted = last if x is None else tight_box(passing_scene(x)[1]).ravel()
        np.testing.assert_allclose(reply["shapes"][0]["points"], wanted, atol=3)


@pytest.mark.parametrize(
    ("more", "status"),
    [
        ({"shapes": [RECTANGLE | {"type": "polygon"}], "states": []}, 400),
        ({"shapes": [None], "states": []}, 400),
        ({"shapes": [RECTANGLE | {"points": [1, 2, 3]}], "states": []}, 400),
        ({"shapes": [RECTANGLE | {"points": [900, 900, 950, 950]}], "states": []}, 400),
        ({"shapes": 3, "states": []}, 400),
        ({"shapes": [None], "states": [None]}, 400),
        ({"shapes": [RECTANGLE] * 101, "states": []}, 413),
        ({"track": True}, 400),
        ({"track": 7}, 400),
        ({"track": "é"}, 400),
    ],
)
def test_a_bad_request_is_refused(function, more, status):
    assert function.call({"image": IMAGES[0]} | more)[0] == status


def test_a_state_takes_no_prompt(function, state):
    assert "start it again" in function.call({"image": IMAGES[1], "track": state, "pos_points": [[5, 5]]})[1]["error"]


def test_a_damaged_state_is_refused_or_answered_and_never_breaks_the_function(function, state):
    arrays, rng = load(base64.b64decode(state)), np.random.default_rng(0)
    states = [state[:length] for length in rng.integers(1, len(state) - 4, 5)]
    for name, value in arrays.items():
        changes = (value[:1], value * np.nan, -value, value * 0, np.full_like(value, 6e4))
        states += [base64.b64encode(save(arrays | {name: changed})).decode() for changed in changes]
    statuses = [function.call({"image": IMAGES[1], "track": damaged})[0] for damaged in states]
    assert set(statuses[:5]) == {400} and set(statuses) == {200, 400}
