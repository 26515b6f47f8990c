"""Which labelled object a training crop shows. The kinds that are rare and hard come more often than by chance."""

from typing import NamedTuple

import numpy as np

from ...data.instance import Instance
from ...geometry.masks import count_parts, holes

FEWEST = 100  # a kind with fewer objects gets no share of its own, or it would be learned by heart


class Emphasis(NamedTuple):
    """The first three are shares of a data set's crops."""

    split: float = 0.17
    holed: float = 0
    intricate: float = 0
    coarse: float = 1  # multiplies the weight of a data set of polygons


class Traits(NamedTuple):
    split: bool
    holed: bool
    intricacy: float  # the outline's length over the square root of the area

    @classmethod
    def of(cls, instance: Instance) -> "Traits":
        mask = instance.mask()[instance.window]
        area, length = np.count_nonzero(mask), sum(np.count_nonzero(np.diff(mask, axis=axis)) for axis in (0, 1))
        return cls(count_parts(mask) > 1, bool(np.count_nonzero(holes(mask)) > 0.025 * area), length / area**0.5)


class Mixture:
    """Objects from several data sets. A set's share grows more slowly than its size, so that small ones count."""

    def __init__(self, sets: list[list[Instance]], traits: dict[int, Traits], emphasis: Emphasis) -> None:
        """`traits` has each object's, under its `id()`."""
        self.sets = [instances for instances in sets if instances]
        self._kinds = [_by_kind(instances, [traits[id(item)] for item in instances]) for instances in self.sets]
        shares = {"split": emphasis.split, "holed": emphasis.holed, "intricate": emphasis.intricate}
        self._shares = shares | {"any": 1 - sum(shares.values())}
        self._weights = np.array(
            [len(items) ** 0.75 * (emphasis.coarse if items[0].coarse else 1) for items in self.sets]
        )

    def draw(self, rng: np.random.Generator) -> Instance:
        chosen = rng.choice(len(self.sets), p=self._weights / self._weights.sum())
        kind = rng.choice(list(self._shares), p=list(self._shares.values()))
        instances = self._kinds[chosen].get(kind, self.sets[chosen])
        return instances[rng.integers(len(instances))]


def _by_kind(instances: list[Instance], traits: list[Traits]) -> dict[str, list[Instance]]:
    split, holed, intricacy = np.array(traits).T
    chosen = {"split": split > 0, "holed": holed > 0, "intricate": intricacy >= np.quantile(intricacy, 0.9)}
    return {kind: [instances[i] for i in np.flatnonzero(mask)] for kind, mask in chosen.items() if mask.sum() >= FEWEST}
