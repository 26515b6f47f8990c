"""Split-GCN: a box and clicks in, one polygon for each part of the object out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import InputError, LimitError
    from .geometry.outline import Outline, Part
    from .images import read_image
    from .inference.predictor import Predictor

__version__ = "0.4.0"
__all__ = ["InputError", "LimitError", "Outline", "Part", "Predictor", "read_image"]
_HOMES = {
    "InputError": "errors",
    "LimitError": "errors",
    "Outline": "geometry.outline",
    "Part": "geometry.outline",
    "Predictor": "inference.predictor",
    "read_image": "images",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that each command loads only the libraries that it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
