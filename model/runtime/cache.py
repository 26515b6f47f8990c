"""A cache in memory, of bounded size."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cachetools import LRUCache

Value = TypeVar("Value")
MEGABYTE = 2**20


class Cache(Generic[Value]):
    """Keeps the most recently used values that fit in `budget` bytes, and always the newest.

    Threads may share it. Two that miss the same key at once both make the value.
    """

    def __init__(self, budget: int, weigh: Callable[[Value], int]) -> None:
        self._values: LRUCache[Hashable, Value] = LRUCache(budget, lambda value: min(weigh(value), budget))
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            value = self._values.get(key)
        if value is None:
            value = make()
            with self._lock:
                self._values[key] = value
        return value
