"""A cache of bounded size."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")
MEGABYTE = 2**20


class Cache(Generic[Value]):
    """Keeps the most recently used values that fit in `budget` bytes, and always the newest.

    Threads may share it. Two that miss the same key at once both make the value.
    """

    def __init__(self, budget: int, weigh: Callable[[Value], int]) -> None:
        self._budget, self._weigh, self._held = budget, weigh, 0
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
        value = make()
        with self._lock:
            if key not in self._values:
                self._values[key] = value
                self._held += self._weigh(value)
            while self._held > self._budget and len(self._values) > 1:
                self._held -= self._weigh(self._values.popitem(last=False)[1])
        return value
