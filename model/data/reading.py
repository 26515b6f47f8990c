"""A data set of any kind that we read: a folder or a zip of COCO's JSON or CVAT's XML, or Cityscapes."""

from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import ParseError

from ..errors import InputError
from .cityscapes import is_cityscapes, read_cityscapes
from .clothing import is_clothing, read_clothing
from .coco import parse_coco
from .cvat_xml import parse_cvat
from .duts import is_duts, read_duts
from .files import Files
from .instance import File, Instance

LABELS = ("annotations.json", "annotations.xml", "instances_*.json", "*.coco.json")
LAYOUTS = ((is_duts, read_duts), (is_clothing, read_clothing))


def read_instances(source: Path, labels: Path | None = None, *, boxes: bool = False) -> list[Instance]:
    """The objects in `source`, or those that the COCO file `labels` puts on its pictures, in order of picture.

    Objects with a box and no outline are left out, unless `boxes` is set.
    """
    if is_cityscapes(source) and not labels:
        found = [item for items in read_cityscapes(source, "train").values() for item in items]
        return sorted(found, key=lambda item: item.picture.name)
    for recognises, read in LAYOUTS:
        if recognises(source) and not labels:
            return read(source)
    files, found = Files(source), []
    owners: dict[File, str] = {}
    for path, file in ({PurePosixPath("annotations.json"): labels} if labels else _label_files(files)).items():
        for instance in _parsed(files, path, file):
            entry = f"{instance.picture.name} in {file}"
            if (owner := owners.setdefault(instance.picture.file, entry)) != entry:
                raise InputError(f"{instance.picture.file} is labelled twice: as {owner}, and as {entry}")
            if instance.side > 0 and (boxes or instance.segmentation):
                found.append(instance)
    if not found:
        raise InputError(f"{labels or source} has no object with an outline: only polygons and masks count")
    return found


def read_training_sets(sources: list[Path], teacher: Path | None = None) -> list[list[Instance]]:
    """The objects of each source, and those that the COCO file `teacher` puts on the first one's pictures."""
    return [read_instances(source) for source in sources] + ([read_instances(sources[0], teacher)] if teacher else [])


def read_test_sets(sources: list[Path]) -> dict[str, list[Instance]]:
    """A named set for each source, but one for each class of Cityscapes' `val`, as its papers report them."""
    names = [source.resolve().name for source in sources]
    sets: dict[str, list[Instance]] = {}
    for name, source in zip(names if len(set(names)) == len(names) else map(str, sources), sources, strict=True):
        sets |= read_cityscapes(source, "val") if is_cityscapes(source) else {name: read_instances(source)}
    return sets


def _label_files(files: Files) -> dict[PurePosixPath, File]:
    for patterns in (["/annotations.json"], LABELS, ["*.json"]):
        if found := {path: file for path, file in files.named.items() if any(map(("/" / path).match, patterns))}:
            return found
    raise InputError(f"{files.source} has no labels: no annotations.json, instances_*.json or annotations.xml")


def _parsed(files: Files, path: PurePosixPath, labels: File) -> list[Instance]:
    root = path.parent.parent if path.parent.name == "annotations" else path.parent

    def find(name: str, subset: str = path.stem.removeprefix("instances_")) -> File:
        return files.picture(name, [root / "images" / subset, root / "images", root / subset, root], labels)

    try:
        return (parse_cvat if path.suffix == ".xml" else parse_coco)(labels.read_bytes(), find)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{labels}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError, ParseError) as error:
        kind = "CVAT" if path.suffix == ".xml" else "COCO"
        raise InputError(f"{labels} is not a {kind} file that can be used: {error!r}") from error
