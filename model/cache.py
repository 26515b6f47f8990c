"""A cache of bounded size."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Cache(Generic[Value]):
    """Keeps the most recently used values that fit in `budget` bytes, and always the newest. Not thread-safe."""

    def __init__(self, budget: int, weigh: Callable[[Value], int]) -> None:
        self._budget, self._weigh, self._held = budget, weigh, 0
        self._values: OrderedDict[Hashable, Value] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._values:
            self._values[key] = make()
            self._held += self._weigh(self._values[key])
        self._values.move_to_end(key)
        while self._held > self._budget and len(self._values) > 1:
            self._held -= self._weigh(self._values.popitem(last=False)[1])
        return self._values[key]
