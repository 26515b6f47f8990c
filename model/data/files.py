"""The files of a folder or a zip, by name. A zip is read in place, and nothing of it is ever written out."""

import io
import os
import posixpath
import re
import unicodedata
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import IO

from ..errors import InputError, LimitError
from .instance import File

MAX_MEMBER_BYTES = 2**30
PICTURES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".ppm", ".pgm", ".jp2")
MASK_FOLDERS = re.compile(r"(.*[-_ ])?(masks?|labels?|gt|ground[-_ ]?truth)|segmentation(object|class)", re.I)


@dataclass(frozen=True)
class Member:
    """A file in a zip. It holds nothing open, so that other processes can be handed it."""

    archive: Path
    name: str

    def read_bytes(self) -> bytes:
        archive = _opened(self.archive, self.archive.stat().st_mtime_ns, os.getpid())
        if archive.getinfo(self.name).file_size > MAX_MEMBER_BYTES:
            raise LimitError(f"{self.name} unpacks to over {MAX_MEMBER_BYTES // 2**30} GiB")
        try:
            return archive.read(self.name)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"cannot unpack {self.name}: {error}") from error

    def open(self, mode: str) -> IO[bytes]:
        return io.BytesIO(self.read_bytes())

    def __str__(self) -> str:
        return f"{self.archive}/{self.name}"


@dataclass(frozen=True)
class Embedded:
    """A picture that its label file holds."""

    labels: str
    data: bytes = field(compare=False)

    def read_bytes(self) -> bytes:
        return self.data

    def open(self, mode: str) -> IO[bytes]:
        return io.BytesIO(self.data)

    def __str__(self) -> str:
        return f"the picture in {self.labels}"


@lru_cache(8)
def _opened(archive: Path, _modified: int, _process: int) -> zipfile.ZipFile:
    """Each process opens its own: after a fork, two would share one position in the file."""
    return zipfile.ZipFile(archive, metadata_encoding="utf-8")


class Files:
    def __init__(self, source: Path) -> None:
        self.source = source
        named = ((plain(name), file) for name, file in (_walked(source) if source.is_dir() else _listed(source)))
        self.named = {name: file for name, file in sorted(named, key=lambda item: item[0]) if not _is_clutter(name)}

    def picture(self, name: str, folders: list[PurePosixPath], labels: File) -> File | None:
        """The picture that `labels` calls `name`, within the first of `folders` that exists.

        The name may differ in case, and have more folders in front than the file has, or fewer, if only one file fits.
        """
        wanted, home = plain(name), next((folder for folder in folders if folder in self._folders), folders[-1])
        for folder in folders[folders.index(home) :]:
            if file := self.named.get(folder / wanted):
                return file

        def fits(path: PurePosixPath) -> bool:
            pairs = zip(path.parts[len(home.parts) :][-2::-1], wanted.parts[-2::-1], strict=False)
            return path.is_relative_to(home) and all(ours.casefold() == theirs.casefold() for ours, theirs in pairs)

        return self._only(list(filter(fits, self._by_last_name.get(wanted.name.casefold(), []))), name, labels)

    def beside(self, labels: PurePosixPath, name: str) -> File | None:
        """The file at a path that starts from the folder of `labels`."""
        return self.named.get(PurePosixPath(posixpath.normpath(labels.parent / plain(name))))

    def namesake(self, labels: PurePosixPath) -> File | None:
        """The picture with the stem of `labels` whose folders are most like its own: images/val for labels/val."""
        stem = labels.stem.casefold()
        named = self._by_last_name.get(stem, []) + self._by_last_name.get(re.sub("_mask$", "", stem), [])
        likeness = {path: len(set(path.parts[:-1]) & set(labels.parts[:-1])) - len(path.parts) / 99 for path in named}
        best = [path for path in likeness if likeness[path] == max(likeness.values())]
        return self._only(best, labels.stem, self.named.get(labels, labels))

    def missing(self, name: str, labels: File) -> "MissingPictureError":
        advice = "" if self._by_last_name else '. There are no pictures: in CVAT, export with "Save images" on'
        return MissingPictureError(f"{labels} names {name}, which is missing{advice}")

    def _only(self, found: list[PurePosixPath], name: str, labels: object) -> File | None:
        if len(found) > 1:
            raise InputError(f"{labels} names {name}, which could be {found[0]} or {found[1]}")
        return self.named[found[0]] if found else None

    @cached_property
    def _folders(self) -> set[PurePosixPath]:
        return {folder for path in self.named for folder in path.parents}

    @cached_property
    def _by_last_name(self) -> dict[str, list[PurePosixPath]]:
        """Pictures by their name in small letters, with and without its extension. Masks are no pictures."""
        found: dict[str, list[PurePosixPath]] = {}
        for path in self.named:
            if path.suffix.lower() in PICTURES and not is_mask(path):
                found.setdefault(path.name.casefold(), []).append(path)
                found.setdefault(path.stem.casefold(), []).append(path)
        return found


class MissingPictureError(InputError):
    """Labels for a picture that is not there."""


def plain(name: str) -> PurePosixPath:
    """One spelling for a name, whichever system wrote it."""
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))


def is_mask(path: PurePosixPath) -> bool:
    in_folder = any(map(MASK_FOLDERS.fullmatch, path.parts[-3:-1])) and "images" not in path.parts[-3:-1]
    return path.suffix.lower() == ".png" and (in_folder or path.stem.lower().endswith("_mask"))


def _is_clutter(path: PurePosixPath) -> bool:
    """Hidden files and folders, and those that a Mac adds to a zip."""
    return any(part.startswith(".") or part == "__MACOSX" for part in path.parts)


def _walked(source: Path) -> list[tuple[str, File]]:
    paths = (Path(folder, name) for folder, _, names in os.walk(source, followlinks=True) for name in names)
    return [(path.relative_to(source).as_posix(), path) for path in paths]


def _listed(source: Path) -> list[tuple[str, File]]:
    try:
        archive = _opened(source, source.stat().st_mtime_ns, os.getpid())
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from error
    except zipfile.BadZipFile as error:
        raise InputError(f"{source} is neither a folder nor a whole zip") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{source} has names that are not UTF-8. Unzip it, and name the folder") from error
    return [(info.filename, Member(source, info.filename)) for info in archive.infolist() if not info.is_dir()]
