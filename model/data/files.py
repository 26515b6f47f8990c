"""The files of a folder or a zip, by name. A zip is read in place, and nothing of it is ever written out."""

import os
import unicodedata
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from ..errors import InputError, LimitError
from .instance import File

MAX_MEMBER_BYTES = 2**30
PICTURES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".ppm", ".jp2")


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

    def __str__(self) -> str:
        return f"{self.archive}/{self.name}"


@lru_cache(8)
def _opened(archive: Path, _modified: int, _process: int) -> zipfile.ZipFile:
    """Each process opens its own: after a fork, two would share one position in the file."""
    return zipfile.ZipFile(archive, metadata_encoding="utf-8")


class Files:
    def __init__(self, source: Path) -> None:
        self.source = source
        named = ((plain(name), file) for name, file in (_walked(source) if source.is_dir() else _listed(source)))
        self.named = {name: file for name, file in sorted(named, key=lambda item: item[0]) if not _is_clutter(name)}

    def picture(self, name: str, folders: list[PurePosixPath], labels: File) -> File:
        """The picture that `labels` calls `name`, within the first of `folders` that exists.

        The name may have more folders in front than the file has, or fewer, as long as only one file fits.
        """
        wanted, home = plain(name), next((folder for folder in folders if folder in self._folders), folders[-1])
        for folder in folders[folders.index(home) :]:
            if file := self.named.get(folder / wanted):
                return file

        def fits(path: PurePosixPath) -> bool:
            pairs = zip(path.parts[len(home.parts) :][-2::-1], wanted.parts[-2::-1], strict=False)
            return path.is_relative_to(home) and all(ours == theirs for ours, theirs in pairs)

        found = list(filter(fits, self._by_last_name.get(wanted.name, [])))
        if len(found) > 1:
            raise InputError(f"{labels} names {name}, which could be {found[0]} or {found[1]}")
        if not found:
            advice = "" if self._by_last_name else '. There are no pictures: in CVAT, export with "Save images" on'
            raise InputError(f"{labels} names {name}, which is missing{advice}")
        return self.named[found[0]]

    @cached_property
    def _folders(self) -> set[PurePosixPath]:
        return {folder for path in self.named for folder in path.parents}

    @cached_property
    def _by_last_name(self) -> dict[str, list[PurePosixPath]]:
        """Pictures by their name, with and without its extension: CVAT leaves that off a video's frames."""
        found: dict[str, list[PurePosixPath]] = {}
        for path in self.named:
            if path.suffix.lower() in PICTURES:
                found.setdefault(path.name, []).append(path)
                found.setdefault(path.stem, []).append(path)
        return found


def plain(name: str) -> PurePosixPath:
    """One spelling for a name, whichever system wrote it."""
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))


def _is_clutter(path: PurePosixPath) -> bool:
    return "__MACOSX" in path.parts or path.name.startswith("._")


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
