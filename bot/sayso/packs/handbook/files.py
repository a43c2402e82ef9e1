"""The files in a folder or a zip, within the limits. Nothing is unpacked to disk."""

import io
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from sayso.domain.errors import SetupError
from sayso.packs.handbook.pages import MAX_FILES, MAX_MEGABYTES, MAX_ZIPS, MEGABYTE

_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)
# Named by number, so that no source could say what they are.
_CONFLUENCE_ATTACHMENT = re.compile(r"(^|/)attachments/\d+/\d+\.\w+$")
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800


@dataclass(frozen=True)
class File:
    path: PurePosixPath
    """Within the folder, or the innermost zip."""
    data: bytes


class Walk:
    def __init__(
        self, suffixes: Collection[str], decode: Callable[[bytes, object], str], *, only_lists: bool = False
    ) -> None:
        self._decode = decode
        self.skipped: list[PurePosixPath] = []
        self._suffixes = suffixes
        self._only_lists = only_lists
        self._entries = 0
        self._room = MAX_MEGABYTES * MEGABYTE

    def files(self, path: Path) -> Iterator[File]:
        try:
            if path.is_dir():
                yield from self._folder(path)
            else:
                yield from self._on_disk(path, PurePosixPath(path.name))
        except OSError as error:
            raise SetupError(
                f"Cannot read {error.filename or path}: {error.strerror}. Check the path and its permissions."
            ) from None

    def _folder(self, top: Path) -> Iterator[File]:
        pending = [(top, PurePosixPath())]
        while pending:
            folder, within = pending.pop()
            below = []
            for entry in sorted(folder.iterdir()):
                name = within / entry.name
                self._count(name)
                if _is_hidden(name):
                    continue
                if entry.is_symlink():
                    raise _link_refused(name)
                if entry.is_dir():
                    below.append((entry, name))
                else:
                    yield from self._on_disk(entry, name)
            pending += reversed(below)

    def _on_disk(self, path: Path, name: PurePosixPath) -> Iterator[File]:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            self.skipped.append(name)
        elif name.suffix.lower() == ".zip" and len(name.parts) == 1:
            # Read in place, so that its images do not count as size.
            yield from self._zip(path, name, 1)
        else:
            yield from self._file(name, status.st_size, lambda: path.open("rb"), 0)

    def _file(
        self, name: PurePosixPath, size: int, opener: Callable[[], IO[bytes]], depth: int
    ) -> Iterator[File]:
        suffix = name.suffix.lower()
        # The parts of an export are at its top. A zip further down is a download that a page offers.
        is_part = suffix == ".zip" and len(name.parts) == 1
        if not is_part and (suffix not in self._suffixes or _CONFLUENCE_ATTACHMENT.search(str(name))):
            self.skipped.append(name)
            return
        self._room -= size
        if self._room < 0:
            raise SetupError(f"With {name}, the files come to over {MAX_MEGABYTES} MB. Leave some out.")
        if self._only_lists and not is_part:
            return
        with opener() as stream:
            # No more than was declared, whatever a zip really holds.
            data = stream.read(size or 1)
        if is_part:
            yield from self._zip(io.BytesIO(data), name, depth + 1)
        else:
            yield File(name, data)

    def _zip(self, source: Path | IO[bytes], name: PurePosixPath, depth: int) -> Iterator[File]:
        if depth > MAX_ZIPS:
            raise SetupError(f"{name} is more than {MAX_ZIPS} zips deep. Unpack it, and import the folder.")
        try:
            with zipfile.ZipFile(source) as archive:
                for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
                    inner = self._name(entry, name)
                    self._count(inner)
                    if entry.is_dir() or _is_hidden(inner):
                        continue
                    if stat.S_ISLNK(entry.external_attr >> 16):
                        raise _link_refused(inner)
                    # Python unpacks the other methods without a bound.
                    if entry.flag_bits & _ENCRYPTED or entry.compress_type > zipfile.ZIP_DEFLATED:
                        raise SetupError(
                            f"{name} has a password or an unusual compression. "
                            "Unpack it, and import the folder."
                        )
                    yield from self._file(inner, entry.file_size, partial(archive.open, entry), depth)
        except _DAMAGED:
            raise SetupError(f"{name} is damaged, or is not a zip. Export or download it again.") from None

    def _name(self, entry: zipfile.ZipInfo, archive: PurePosixPath) -> PurePosixPath:
        name = entry.filename
        is_read = name.lower().endswith(tuple(self._suffixes))
        # macOS and Windows write names in their own encoding, and do not say which.
        if is_read and not (entry.flag_bits & _UTF8_NAME or name.isascii()):
            name = self._decode(name.encode("cp437"), f"The name of a file in {archive}")
        return PurePosixPath(*(part for part in name.replace("\\", "/").split("/") if part != ".."))

    def _count(self, name: PurePosixPath) -> None:
        self._entries += 1
        if self._entries > MAX_FILES:
            raise SetupError(f"With {name}, there are over {MAX_FILES:,} files. Leave some out.")


def _is_hidden(name: PurePosixPath) -> bool:
    """What an editor, Git or macOS leaves beside the pages."""
    return any(part.startswith((".", "~$", "__MACOSX")) for part in name.parts)


def _link_refused(name: PurePosixPath) -> SetupError:
    return SetupError(
        f"{name} is a symbolic link, which could lead anywhere. Remove it, or put a copy there."
    )
