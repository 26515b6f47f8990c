"""What every format's reader is given."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from .files import Files
from .instance import File, Picture
from .tally import Tally


@dataclass(frozen=True)
class LabelFile:
    path: PurePosixPath  # among `files`
    file: File
    files: Files
    left_out: Tally
    include_auto: bool = False

    def picture(self, name: str, subset: str | None = None) -> File | None:
        """The picture that the labels call `name`, or None where it is missing."""
        subset = self.path.stem.removeprefix("instances_") if subset is None else subset
        root = home_of(self.path)
        return self.files.picture(name, [root / "images" / subset, root / "images", root / subset, root], self.file)

    def note_missing(self, names: list[str], found: int) -> None:
        """Count the pictures that are missing. Where all are, the caller decides what becomes of this file."""
        if names and not found:
            raise self.files.missing(names[0], self.file)
        if names:
            self.left_out[f"labelled pictures that are missing, such as {names[0]}"] += len(names)

    def namesake(self) -> Picture | None:
        """The picture that has this file's own name: beside it, or at the same place in a folder of pictures."""
        file = self.files.namesake(self.path)
        return Picture.of(str(self.path.with_suffix("")), file) if file else None


def home_of(labels: PurePosixPath) -> PurePosixPath:
    """The folder that has a label file's pictures somewhere in it."""
    return labels.parent.parent if labels.parent.name.lower() == "annotations" else labels.parent
