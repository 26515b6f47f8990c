"""Random shapes that photographs seldom label exactly: rings, lattices, wires, cracks, plants and plates.

Each function draws in white on a black square canvas, about its middle and within it.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

SHIFT = 4  # bits of sub-pixel precision
TURN = np.linspace(0, 2 * np.pi, 180, endpoint=False)


def ring(canvas: np.ndarray, rng: Generator) -> None:
    """A hoop or a frame, sometimes broken open, doubled, or with spokes."""
    outline, width = _closed_curve(rng), _between(0.012, 0.4, rng)
    _fill(canvas, outline)
    _fill(canvas, outline * (1 - width) + rng.normal(0, 0.1 * width, 2), 0)
    kind = rng.random()
    if kind < 0.3:
        hub, thickness, count = rng.uniform(0, 0.25), _between(0.008, 0.1, rng), rng.integers(3, 17)
        for end in outline[np.linspace(0, len(outline), count, endpoint=False).astype(int)]:
            _stroke(canvas, np.array([(0, 0), end * (1 - width / 2)]), thickness)
        _fill(canvas, hub * _on_circle(TURN))
    elif kind < 0.42:
        _stroke(canvas, np.array([(0, 0), 1.5 * rng.choice(outline)]), rng.uniform(0.1, 0.7), 0)
    elif kind < 0.48 and width < 0.2:
        _stroke(canvas, rng.uniform(0.4, 0.7) * np.vstack([outline, outline[:1]]), width)


def plate(canvas: np.ndarray, rng: Generator) -> None:
    """A solid shape, a star or a gear, often with holes."""
    outline = _closed_curve(rng)
    if rng.random() < 0.45:
        points = rng.integers(4, 18)
        teeth = np.resize([1, 0] if rng.random() < 0.6 else [1, 1, 0, 0], 4 * (points // 2 + 1))
        angles = np.linspace(0, 2 * np.pi, len(teeth), endpoint=False)
        outline = _on_circle(angles) * (1 - rng.uniform(0.12, 0.7) * teeth)[:, None]
    _fill(canvas, outline)
    hole, count = _closed_curve(rng), rng.choice([0, 1, 2, 3, 4, 5], p=[0.3, 0.2, 0.15, 0.15, 0.1, 0.1])
    if count and rng.random() < 0.5:
        steps = 1.3 * ((np.arange(count) + 0.5) / count - 0.5)
        places, radius = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2), rng.uniform(0.25, 0.55) / int(count)
    else:
        places, radius = rng.uniform(-0.55, 0.55, (count, 2)), rng.uniform(0.06, 0.3)
    for place in places:
        _fill(canvas, place + radius * hole, 0)


def lattice(canvas: np.ndarray, rng: Generator) -> None:
    """A grid, a ladder, a comb or a truss."""
    columns, rows = (np.linspace(-0.7, 0.7, rng.integers(2, most)) for most in (11, 6))
    thickness, taper = _between(0.012, 0.5 / len(columns), rng), rng.uniform(0, 0.9) * (rng.random() < 0.3)
    bars: list[list[tuple[float, float]]] = [[(x, -0.7), (x, 0.7)] for x in columns]
    bars += [[(-0.7, y), (0.7, y)] for y in (rows[:1] if rng.random() < 0.15 else rows)]
    if rng.random() < 0.3:
        bars += [[(0.7 * (-1) ** n, rows[n]), (-0.7 * (-1) ** n, rows[n + 1])] for n in range(len(rows) - 1)]
    for bar in np.array(bars):
        bar[:, 0] *= 1 - taper * (0.5 - bar[:, 1] / 1.4)
        _stroke(canvas, bar, thickness)


def wire(canvas: np.ndarray, rng: Generator) -> None:
    """A spiral, a wave, a zigzag or a wandering cable."""
    along, kind, thickness = np.linspace(0, 1, 400), rng.random(), _between(0.008, 0.13, rng)
    if kind < 0.3:
        turns = rng.uniform(1.2, 5)
        path, thickness = (
            _on_circle(2 * np.pi * turns * along) * (0.1 + 0.8 * along)[:, None],
            min(thickness, 0.5 / turns),
        )
    elif kind < 0.5:
        wave = np.sin(rng.uniform(4, 25) * along + rng.uniform(0, 6))
        wave = wave if rng.random() < 0.7 else np.arcsin(wave)
        path = _fitted(np.column_stack([2 * along, rng.uniform(0.1, 0.8) * wave]))
    else:
        bends = gaussian_filter1d(rng.normal(0, rng.uniform(0.05, 0.35), len(along)), 15)
        path = _fitted(_on_circle(bends.cumsum()).cumsum(axis=0))
    _stroke(canvas, path, thickness)


def crack(canvas: np.ndarray, rng: Generator) -> None:
    """A jagged line of uneven width, with branches: a crack, a vessel or a root."""
    roughness, thickness = rng.uniform(0.15, 0.7), _between(0.011, 0.04, rng)

    def walk(heading: float, steps: int) -> np.ndarray:
        headings = heading + rng.normal(0, 0.07, steps).cumsum() + rng.normal(0, roughness, steps)
        return _on_circle(headings).cumsum(axis=0)

    paths = [walk(0, 70)]
    for _ in range(rng.choice([0, 0, 1, 2, 4, 9])):
        root = rng.choice(paths[rng.integers(len(paths))])
        paths.append(
            np.vstack([root, root + walk(rng.choice([-1, 1]) * rng.uniform(0.4, 1.7), int(rng.integers(8, 45)))])
        )
    for path in np.split(_fitted(np.vstack(paths)), np.cumsum([len(path) for path in paths[:-1]])):
        for start in range(0, len(path) - 1, 4):
            _stroke(canvas, path[start : start + 5], thickness * rng.uniform(0.65, 1.4))


def plant(canvas: np.ndarray, rng: Generator) -> None:
    """Stalks from one root, with leaves along them."""
    leaf, leaves, thickness = _between(0.06, 0.25, rng), rng.integers(1, 9), _between(0.01, 0.035, rng)
    blade = (_on_circle(TURN[::10]) + np.array([1, 0])) * (1, rng.uniform(0.15, 0.6))
    for heading in rng.uniform(0, rng.uniform(2, 6.3), rng.integers(2, 8)):
        headings = heading + rng.normal(0, 0.1, 20).cumsum()
        stalk = np.vstack([(0, 0), _on_circle(headings).cumsum(axis=0) * rng.uniform(0.4, 1) * (1 - 1.5 * leaf) / 20])
        _stroke(canvas, stalk, thickness)
        for place in (19, *rng.integers(8, 20, leaves - 1)):
            cos, sin = _on_circle(headings[place] + rng.normal(0, 0.9, 1))[0]
            _fill(canvas, stalk[place] + leaf * rng.uniform(0.5, 1) * blade @ np.array([(cos, sin), (-sin, cos)]))


def markings(canvas: np.ndarray, rng: Generator) -> None:
    """A closed line with others inside it, as on a pitch, a panel or a parking bay."""
    outline, thickness = _closed_curve(rng), _between(0.012, 0.05, rng)
    if rng.random() < 0.75:
        outline = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (0.7, rng.uniform(0.3, 0.7))
    half = np.abs(outline).max(axis=0) * (1 if len(outline) == 4 else 0.6)
    _stroke(canvas, np.vstack([outline, outline[:1]]), thickness)
    for _ in range(rng.integers(1, 5)):
        at, reach = rng.choice([0, rng.uniform(0.3, 0.85)]), rng.choice([1, rng.uniform(0.5, 0.85)])
        line = np.array([(at, -reach), (at, reach)])[:, :: rng.choice([1, -1])] * half
        if rng.random() < 0.25:
            line = (0.6 * at * half[0], 0) + rng.uniform(0.15, 0.45) * half.min() * _on_circle(TURN)
        for mirror in (1, -1):
            _stroke(canvas, mirror * line, thickness)


def mesh(canvas: np.ndarray, rng: Generator) -> None:
    """Hairlines all over the canvas: spokes from its middle, or crossed strings."""
    thickness = _between(0.004, 0.012, rng)
    if rng.random() < 0.7:
        angles, hub = np.linspace(0, 2 * np.pi, rng.integers(16, 41), endpoint=False), rng.uniform(0, 0.12)
        laced = angles + np.resize([1.4, -1.4], len(angles))
        lines = np.stack([hub * _on_circle(laced), _on_circle(angles)], axis=1)
    else:
        strings = np.array([[(x, -1), (x, 1)] for x in np.linspace(-1, 1, rng.integers(10, 26))])
        lines = np.vstack([strings, strings[..., ::-1]])
    for line in lines:
        _stroke(canvas, line, thickness)


def blob(canvas: np.ndarray, rng: Generator) -> None:
    """A rounded shape, as a cell, a lesion or an organ has."""
    _fill(canvas, _wobbly(rng))


Shares = dict[Callable[[np.ndarray, Generator], None], float]
SHAPES: Shares = {
    ring: 0.2,
    plate: 0.11,
    lattice: 0.15,
    wire: 0.14,
    crack: 0.25,
    plant: 0.15,
}
SOLID_SHAPES: Shares = {plate: 0.42, blob: 0.08, ring: 0.16, lattice: 0.06, wire: 0.06, plant: 0.07, crack: 0.15}


def _closed_curve(rng: Generator) -> np.ndarray:
    """A circle, a rectangle, another polygon or a blob, within the unit circle."""
    kind = rng.random()
    if kind < 0.4:
        return _on_circle(TURN)
    if kind < 0.82:
        corners = 4 if kind < 0.68 else rng.integers(3, 9)
        return _on_circle(2 * np.pi * (np.arange(corners) + 0.5) / corners)
    return _wobbly(rng)


def _wobbly(rng: Generator) -> np.ndarray:
    harmonics = np.arange(2, 9)[:, None]
    waves = (
        rng.normal(0, rng.uniform(0.04, 0.3), (7, 1)) / harmonics * np.cos(harmonics * TURN + rng.uniform(0, 7, (7, 1)))
    )
    return _fitted(_on_circle(TURN) * np.exp(waves.sum(axis=0))[:, None])


def _on_circle(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _fitted(points: np.ndarray) -> np.ndarray:
    """The points, moved and scaled to fill the unit circle."""
    points = points - (points.min(axis=0) + points.max(axis=0)) / 2
    return 0.95 * points / np.hypot(*points.T).max()


def _between(least: float, most: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(least), np.log(most))))


def _pixels(canvas: np.ndarray, points: np.ndarray) -> list[np.ndarray]:
    return [np.round((0.5 + 0.48 * points) * len(canvas) * 2**SHIFT).astype(np.int32)]


def _fill(canvas: np.ndarray, points: np.ndarray, colour: int = 255) -> None:
    cv2.fillPoly(canvas, _pixels(canvas, points), colour, cv2.LINE_AA, SHIFT)


def _stroke(canvas: np.ndarray, points: np.ndarray, thickness: float, colour: int = 255) -> None:
    width = max(2, round(0.48 * thickness * len(canvas)))
    cv2.polylines(canvas, _pixels(canvas, points), False, colour, width, cv2.LINE_AA, SHIFT)
