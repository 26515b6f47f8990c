import numpy as np
import pytest

from splitgcn import InputError, LimitError
from splitgcn.geometry.prompt import MAX_CLICKS, Prompt
from splitgcn.inference.level_sets import obeying
from splitgcn.inference.replay import replay

FRAME, BOX = (100, 50), (10, 10, 40, 40)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ([[40, 10], [10, 40]], [[10, 10], [40, 40]]),
        ((-5, -5, 500, 20.5), [[0, 0], [100, 20.5]]),
        ((7, 7, 7, 7), [[7, 7], [8, 8]]),
        ((100, 50, 100, 50), [[99, 49], [100, 50]]),
        (np.float32([1, 2, 3, 4]), [[1, 2], [3, 4]]),
    ],
)
def test_boxes(given, meant):
    assert Prompt.parse(given).within(FRAME).box.tolist() == meant


def test_repeats_merge_opposites_cancel_and_clicks_off_the_frame_go():
    prompt = Prompt.parse(BOX, [(9.2, 9.9), (5, 5), (9, 9), (3, 3), (100, 50), (-1, 4)], [(3.5, 3.5), (70, 60), (1, 2)])
    expected = [[9.5, 9.5, 1], [5.5, 5.5, 1], [99.5, 49.5, 1], [1.5, 2.5, -1]]
    assert prompt.within(FRAME).clicks.tolist() == prompt.within(FRAME).within(FRAME).clicks.tolist() == expected


@pytest.mark.parametrize("bad", ["1", None, True, float("nan"), float("inf"), 10**400, [1], {}])
def test_only_numbers_are_coordinates(bad):
    for arguments in [((0, 0, 9, bad),), (BOX, [(1, bad)]), (BOX, [], [(1, 1), (bad, 1)])]:
        with pytest.raises(InputError):
            Prompt.parse(*arguments)


def test_limits():
    assert len(Prompt.parse(BOX, [(1, 1)] * MAX_CLICKS).positive) == MAX_CLICKS
    with pytest.raises(LimitError):
        Prompt.parse(BOX, [(1, 1)] * MAX_CLICKS, [(2, 2)])
    with pytest.raises(InputError, match="outside the 100 x 50 image"):
        Prompt.parse((120, 0, 130, 9)).within(FRAME)


def test_random_json_is_understood_or_refused():
    rng, understood = np.random.default_rng(0), 0

    def value(depth):
        if depth and rng.random() < 0.93:
            return [value(depth - 1) for _ in range(rng.choice([0, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3]))]
        return float(rng.uniform(-20, 120)) if rng.random() < 0.95 else ["x", None, {}, [[]], False][rng.integers(5)]

    for _ in range(3000):
        try:
            prompt = Prompt.parse(value(2), value(2), value(2)).within(FRAME)
        except InputError:
            continue
        if prompt.box is None:
            continue
        understood += 1
        assert np.all(prompt.box[1] - prompt.box[0] > 0.999)
        assert np.all(prompt.box >= 0) and np.all(prompt.box <= FRAME)
    assert understood > 20


def test_replay_keeps_each_lists_order_and_takes_the_worse_mistake_first():
    phi = np.where(np.arange(10) < 5, 1.0, -1.0) * np.ones((10, 1))  # the left half is inside
    clicks = np.array([(0.6, 0.5, 1), (0.95, 0.5, 1), (0.2, 0.5, -1), (0.8, 0.5, -1)])
    seen = []
    order, _ = replay(clicks * (40, 40, 1), lambda so_far, _: seen.append(len(so_far)) or phi)
    assert (order[:, 0].tolist(), seen) == ([8, 24, 38, 32], [0, 1, 2, 3])


def test_the_field_bends_only_around_a_click_that_it_gets_wrong():
    phi = np.full((32, 32), -3, np.float32)
    np.testing.assert_array_equal(obeying(phi, np.array([(40, 40, -1)]), 128), phi)
    bent = obeying(phi, np.array([(34, 82, 1)]), 128)
    assert bent[20, 8] > 0
    np.testing.assert_allclose(bent[:10], -3, atol=1e-3)
