"""A data set of any kind that we read: a folder, a zip, or one label file."""

from pathlib import Path, PurePosixPath

from ..errors import InputError
from .cityscapes import is_cityscapes, read_cityscapes
from .clothing import is_clothing, read_clothing
from .duts import is_duts, read_duts
from .files import Files
from .formats import Found, read_label_files
from .instance import File, Instance
from .labels import LabelFile, home_of
from .orientation import settled
from .tally import EMPTY, UNOUTLINED, Tally

LAYOUTS = ((is_duts, read_duts), (is_clothing, read_clothing))
LABEL_SUFFIXES = (".json", ".xml", ".txt")


def read_instances(
    source: Path,
    labels: Path | None = None,
    *,
    boxes: bool = False,
    include_auto: bool = False,
    allow_none: bool = False,
) -> list[Instance]:
    """The objects in `source`, or those that the COCO file `labels` puts on its pictures, in order of picture.

    Objects with a box and no outline are left out, unless `boxes` is set. It logs what it took and what it left out.
    """
    left_out = Tally()
    if is_cityscapes(source) and not labels:
        found = [item for items in read_cityscapes(source, "train").values() for item in items]
        found.sort(key=lambda item: item.picture.name)
    elif (read := next((read for recognises, read in LAYOUTS if recognises(source)), None)) and not labels:
        found = read(source, left_out)
    else:
        files, chosen = _label_files(source, labels)
        each = read_label_files([LabelFile(path, file, files, left_out, include_auto) for path, file in chosen.items()])
        usable = (Found(labels, rank, _usable(items, boxes, left_out)) for labels, rank, items in each)
        found = list(settled(_once_each(sorted(usable, key=lambda item: item.rank), left_out), left_out))
    if not found and not allow_none:
        raise InputError(f"{labels or source} has no labels with an outline. {left_out}")
    left_out.report(labels or source, found)
    return found


def read_training_sets(sources: list[Path], teacher: Path | None, include_auto: bool) -> list[list[Instance]]:
    """The objects of each source, and those that the COCO file `teacher` puts on the first one's pictures."""
    sets = [read_instances(source, include_auto=include_auto) for source in sources]
    return sets + ([read_instances(sources[0], teacher)] if teacher else [])


def read_test_sets(sources: list[Path], include_auto: bool = False) -> dict[str, list[Instance]]:
    """A named set for each source, but one for each class of Cityscapes' `val`, as its papers report them."""
    names = [source.resolve().name for source in sources]
    sets: dict[str, list[Instance]] = {}
    for name, source in zip(names if len(set(names)) == len(names) else map(str, sources), sources, strict=True):
        if is_cityscapes(source):
            sets |= (classes := read_cityscapes(source, "val"))
            Tally().report(source, [item for items in classes.values() for item in items])
        else:
            sets[name] = read_instances(source, include_auto=include_auto)
    return sets


def _label_files(source: Path, labels: Path | None) -> tuple[Files, dict[PurePosixPath, File]]:
    """All of a source's files, and those among them that may hold its labels."""
    if source.is_file() and source.suffix.lower() in (".yaml", ".yml"):  # YOLO's, which lies beside its folders
        source = source.parent
    if source.is_file() and source.suffix.lower() in LABEL_SUFFIXES:
        source = source.resolve()
        home = next((folder.parent for folder in source.parents[:2] if folder.name == "labels"), None)
        files = Files(home or Path(home_of(PurePosixPath(source))))
        chosen: dict[PurePosixPath, File] = {PurePosixPath(source.relative_to(files.source)): source}
    else:
        files = Files(source)
        chosen = files.named
    return files, {PurePosixPath("annotations.json"): labels} if labels else chosen


def _usable(instances: list[Instance], boxes: bool, left_out: Tally) -> list[Instance]:
    kept = []
    for instance in instances:
        if not (boxes or instance.segmentation):
            left_out[UNOUTLINED] += 1
        elif not instance.side > 0:
            left_out[EMPTY] += 1
        else:
            kept.append(instance)
    return kept


def _once_each(ranked: list[Found], left_out: Tally) -> list[Instance]:
    """Of several files that label a picture, such as one set saved in two formats, the first in rank counts."""
    owners: dict[File, tuple[int, LabelFile, str]] = {}
    kept = []
    for labels, rank, instances in ranked:
        for instance in instances:
            first_rank, owner, name = owners.setdefault(instance.picture.file, (rank, labels, instance.picture.name))
            if owner is labels and name == instance.picture.name:
                kept.append(instance)
            elif first_rank < rank:
                left_out[f"objects in {labels.path.suffix} files, on pictures that other files label"] += 1
            else:
                entries = f"as {name} in {owner.file}, and as {instance.picture.name} in {labels.file}"
                raise InputError(f"{instance.picture.file} is labelled twice: {entries}. Name one label file")
    return kept
