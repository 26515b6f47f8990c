"""Which object each training crop shows, and at what scale. Crop `n` depends on the labels, the seed and `n` alone."""

import itertools
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ...config import Config
from ...data.instance import Instance
from ...errors import InputError
from ...evaluation.metrics import pieces, without_specks
from .augment import Example, make_example, published_example

Sampler = Callable[[int], Example | None]
SPLIT_EVERY = 7  # each so many crops show an object that really is split


class Pool:
    """Objects in one shuffled order that repeats, so that each is used as often as the others."""

    def __init__(self, items: list[Instance], seed: int) -> None:
        self.items = [items[index] for index in np.random.default_rng(seed).permutation(len(items))]

    def __getitem__(self, index: int) -> Instance:
        return self.items[index % len(self.items)]

    @cached_property
    def split(self) -> list[Instance]:
        """Those in several parts, or all where too few are."""
        found = [item for item in self.items if len(without_specks(pieces(item.mask()[item.window]))) > 1]
        return found if len(found) >= 0.02 * len(self.items) else self.items


def examples(sample: Sampler, start: int) -> Iterator[tuple[int, Example]]:
    """The crops from number `start` on, without those that fail."""
    failures = 0
    for index in itertools.count(start):
        if example := sample(index):
            failures = 0
            yield index, example
        elif (failures := failures + 1) > 200:
            raise InputError("the objects are too small to learn from: each needs about 30 pixels")


def at_every_scale(drawn: list[Instance], taught: list[Instance], config: Config, seed: int, share: float) -> Sampler:
    """For a general model. `share` of the crops are large, and the rest span the sizes of small objects.

    `drawn` are people's outlines and `taught` the teacher's, which replace them in large crops.
    """
    least = config.large_from / (1 + 2 * config.context)
    finest = list({(item.picture, item.id): item for item in drawn + taught}.values())
    donors = [item for item in taught or drawn if item.side >= 32] or drawn
    large = Pool([item for item in finest if item.side >= 0.85 * least], seed)
    small = [Pool(items, seed) for items in (drawn, taught) if items]

    def sample(index: int) -> Example | None:
        rng = np.random.default_rng([seed, index])
        is_large = bool(large.items) and int((index + 1) * share) > int(index * share)
        pool, turn = (large, int(index * share)) if is_large else (small[index % len(small)], index // len(small))
        instance = pool[turn] if turn % SPLIT_EVERY else pool.split[turn // SPLIT_EVERY % len(pool.split)]
        if is_large:
            side = max(instance.side * rng.uniform(0.85, 1.15), 1.1 * least)
        elif instance.side < least and rng.random() < 0.6:
            side = min(instance.side, 0.95 * least)
        else:
            side = min(instance.side * rng.uniform(0.8, 1.15), least * np.exp(rng.uniform(-1.7, 0.0)) * 0.95)
        return make_example(instance, donors[rng.integers(len(donors))], side, config, rng)

    return sample


def as_published(instances: list[Instance], config: Config, seed: int) -> Sampler:
    """For the paper's network: each object once in an epoch."""
    pool = Pool(instances, seed)
    return lambda index: published_example(pool[index], config, np.random.default_rng([seed, index]))


def as_they_are(instances: list[Instance], config: Config, seed: int) -> Sampler:
    """For tuning to one kind of picture: objects near their own size, with little pasted in."""
    pool = Pool(instances, seed)

    def sample(index: int) -> Example | None:
        rng = np.random.default_rng([seed, index])
        instance, donor = pool[index], instances[rng.integers(len(instances))]
        side = min(instance.side, config.large_crop) * np.exp(rng.uniform(-0.3, 0.2))
        return make_example(instance, donor, side, config, rng, staging=0.25)

    return sample
