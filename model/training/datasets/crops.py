"""Datasets of augmented crops, without end. Crop `n` depends on the labels, the seed and `n` alone."""

import itertools
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from ...config import LARGE_SHARE, Config
from ...data.instance import Instance, Picture
from ...errors import InputError
from .augment import LEAST_PIXELS, Augmentation, Example, boxed, occluded, photographed, published_example, unboxed
from .drawings import Kinds, drawing
from .glyphs import Font
from .mixture import Emphasis, Mixture, Traits
from .scene import Scene

TRIES = 200  # to make a crop, before the objects count as too small
SMALL = Emphasis(split=0.2, coarse=2.3)  # people outline a small object as polygons do: generously, and without holes
LARGE = Emphasis(holed=0.13, intricate=0.12)
CROWDED_SHARE = 0.75  # of the windows without a box show a picture with several labelled objects
OCCLUDED_SHARE = {"small": 0.32, "large": 0.2}  # more in large crops, and real parts get dropped as if in front
DRAWN_SHARE = {"small": 0.12, "large": 0.2}  # of the crops of each size are generated drawings


class EpochCrops(Dataset[Example]):
    """Each object once in an epoch, in one shuffled order."""

    def __init__(self, sets: list[list[Instance]], config: Config, seed: int, *_mixture: object) -> None:
        """It takes `GeneralCrops`' arguments, and has no use for those that set its mixture."""
        self.config, self.seed, instances = config, seed, list(itertools.chain(*sets))
        self.instances = [instances[index] for index in np.random.default_rng(seed).permutation(len(instances))]

    def __getitem__(self, index: int) -> Example:
        rng = np.random.default_rng([self.seed, index])
        return _first(self._make(self.instances[n % len(self.instances)], rng) for n in itertools.count(index))

    @abstractmethod
    def _make(self, instance: Instance, rng: Generator) -> Example | None: ...


class PaperCrops(EpochCrops):
    """With the paper's augmentation."""

    def _make(self, instance: Instance, rng: Generator) -> Example | None:
        return published_example(instance, self.config, rng)


class TuningCrops(EpochCrops):
    """For one kind of picture: objects near their own size, with little pasted in."""

    shares = Augmentation(occluded=0.08, patched=0.02, tethered=0.01, joined=0, rotated=0, scanned=0)

    def _make(self, instance: Instance, rng: Generator) -> Example | None:
        side = min(instance.side, self.config.large_crop) * np.exp(rng.uniform(-0.3, 0.2))
        scene = photographed(instance, _any(self.instances, rng), side, self.shares, rng)
        return boxed(scene, self.config, self.shares, rng)


class GeneralCrops(Dataset[Example]):
    """For a general model: objects of every size from several data sets, and generated drawings.

    Large crops show exact masks alone, where there are enough of those, since polygons fill holes and cut corners.
    """

    shares = Augmentation()

    def __init__(
        self,
        sets: list[list[Instance]],
        config: Config,
        seed: int,
        large_share: float = LARGE_SHARE,
        fonts: Sequence[Path] = (),
    ) -> None:
        self.config, self.seed, self.large_share, self.fonts = config, seed, large_share, list(map(Font, fonts))
        self.least_large = config.large_from / (1 + 2 * config.context)  # an object's side, in image pixels
        large = [[item for item in items if item.side >= 0.85 * self.least_large] for items in sets]
        exact = [[item for item in items if not item.coarse] for items in large]
        traits = {id(item): Traits.of(item) for items in sets for item in items}
        self.small = Mixture(sets, traits, SMALL)
        self.large = Mixture(exact if 4 * sum(map(len, exact)) >= sum(map(len, large)) else large, traits, LARGE)
        self.by_picture: dict[Picture, list[Instance]] = {}
        for item in itertools.chain(*sets):
            self.by_picture.setdefault(item.picture, []).append(item)
        self.crowded = Mixture(
            [[i for i in items if len(self.by_picture[i.picture]) > 1] for items in sets], traits, Emphasis()
        )
        self.donors = [item for items in self.large.sets or sets for item in items]

    def __getitem__(self, index: int) -> Example:
        rng = np.random.default_rng([self.seed, index])
        return self.example(rng.random() < self.large_share, True, rng)

    def example(self, large: bool, has_box: bool, rng: Generator) -> Example:
        """A crop of the large or the small size: around a box, or a wider window."""
        return _first(self._make(large, has_box, rng) for _ in itertools.count())

    def _make(self, large: bool, has_box: bool, rng: Generator) -> Example | None:
        size = self.config.large_crop if large else self.config.small_crop
        if not has_box:
            instance = (self.crowded if self.crowded.sets and rng.random() < CROWDED_SHARE else self.small).draw(rng)
            return unboxed(instance, self.by_picture[instance.picture], size, self.shares, rng)
        example = boxed(self._scene(large, rng), self.config, self.shares, rng, size)
        if example and large and example.extent.min() > 0.5 * size and rng.random() < 0.3:
            # A frame of many megapixels looks the same once it is shrunk to the crop.
            example = example._replace(extent=example.extent * np.exp(rng.uniform(0, 2)))
        return example

    def _scene(self, large: bool, rng: Generator) -> Scene:
        donor, least = _any(self.donors, rng), self.least_large
        if rng.random() < DRAWN_SHARE["large" if large else "small"]:
            side = rng.uniform(0.5, 0.9) * self.config.large_crop if large else rng.uniform(0.35, 1.2) * least
            kinds = Kinds() if large else Kinds(scans=0.25, marked_areas=0.45)
            scene = drawing(side, kinds, lambda: _any(self.donors, rng).picture.pixels(), self.fonts, rng)
            return occluded(scene, donor, rng) if rng.random() < 0.08 and scene.mask.max() > 0.5 else scene
        instance = (self.large if large and self.large.sets else self.small).draw(rng)
        if large:
            side = min(max(instance.side * rng.uniform(0.8, 1.1), 1.1 * least), self.config.large_crop)
        elif instance.side < least and rng.random() < 0.7:
            side = instance.side
        else:
            side = min(instance.side * rng.uniform(0.8, 1.15), least * np.exp(rng.uniform(-1.6, 0.3)))
        shares = replace(self.shares, occluded=OCCLUDED_SHARE["large" if large else "small"])
        return photographed(instance, donor, side, shares, rng)


def _any(instances: list[Instance], rng: Generator) -> Instance:
    return instances[rng.integers(len(instances))]


def _first(attempts: Iterable[Example | None]) -> Example:
    for example in itertools.islice(attempts, TRIES):
        if example:
            return example
    raise InputError(f"the objects are too small to learn from: each needs about {LEAST_PIXELS} pixels")
