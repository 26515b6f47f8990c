"""The function's settings, which Nuclio passes as environment variables."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from splitgcn.errors import InputError

OUTPUTS = ("polygons", "mask")
Version = tuple[int, ...]
SHAPES_SINCE = (2, 60)  # the first CVAT that takes several shapes from one interaction


@dataclass(frozen=True)
class Settings:
    weights: str | None = None
    device: str | None = None
    output: str = "polygons"
    cvat_version: Version | None = None  # overrides what requests say
    method: str | None = None  # which bundled weights

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        weights, device, output, version, method = (
            environment.get(f"SPLITGCN_{name}") or None
            for name in ("WEIGHTS", "DEVICE", "OUTPUT", "CVAT_VERSION", "METHOD")
        )
        if output not in (None, *OUTPUTS):
            raise InputError(f"SPLITGCN_OUTPUT is polygons or mask, not {output!r}")
        if version and not find_version(version):
            raise InputError(f"SPLITGCN_CVAT_VERSION is a version such as 2.60, not {version!r}")
        return cls(weights, device, output or cls.output, find_version(version or ""), method)


def find_version(text: str, after: str = "") -> Version | None:
    """The first dotted version in `text` that directly follows `after`, as three numbers."""
    match = re.search(re.escape(after) + r"(\d{1,6})\.(\d{1,6})(?:\.(\d{1,6}))?", text)
    return tuple(map(int, match.groups("0"))) if match else None
