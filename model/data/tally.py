"""What a reading left out, and why."""

import logging
from collections import Counter

from .instance import Instance

AUTO = "objects whose source is auto, which nobody has reviewed (--include-auto takes them)"
UNOUTLINED = "shapes without an outline, such as boxes"
EMPTY = "outlines that hold no pixel"


class Tally(Counter[str]):
    """Counts, under words that read well after a number."""

    def report(self, source: object, instances: list[Instance]) -> None:
        pictures = len({instance.picture for instance in instances})
        logging.getLogger(__name__).info(
            "%s: took %d objects on %d pictures. %s", source, len(instances), pictures, self
        )

    def __str__(self) -> str:
        return f"Left out: {'; '.join(f'{count} {what}' for what, count in (+self).most_common()) or 'nothing'}."
