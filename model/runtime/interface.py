"""The one way in which inference runs a network."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Step = Callable[..., tuple[Any, ...]]


@dataclass(frozen=True)
class Runtime:
    """A network's steps, by name. Each takes NumPy arrays by keyword, and gives a tuple of them.

    The outputs of `encode` and `embed_crop` stay on the device: they have `nbytes`, and are good only as inputs.
    A step raises `MemoryError` where the device is full, and `DeviceError` where it cannot run at all.
    """

    device: str
    steps: Mapping[str, Step]
