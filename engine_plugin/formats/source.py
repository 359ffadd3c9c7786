"""The file being loaded: its bytes, the other files that it may read, and the memory that it may claim."""

import io
import os
import re
import stat
import unicodedata
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, TypeAlias

from engine_plugin.assets import limits
from engine_plugin.assets.errors import ModelError

FilePath: TypeAlias = str | os.PathLike[str]
ModelSource: TypeAlias = FilePath | bytes | bytearray | memoryview | IO[bytes]

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_HOW_TO_ALLOW = "pass allow_folders=[FOLDER] to load_model, or --allow-folder FOLDER to the command"
_BYTES = "bytes in the model's files"
_MOST_NAMED = 3  # A warning names no more things than this.
_SEARCH_DEPTH = 3  # folders below the model's in which a texture is looked for by name
_SEARCH_ENTRIES = 20_000
# Packs often ship a PNG in place of the image that the artist worked on.
_IMAGE_SUFFIXES = ("png", "jpg", "jpeg", "tga", "dds", "webp", "bmp", "tif", "tiff", "ktx2")
_WORKING_SUFFIXES = ("psd", "exr", "tx")  # which are never read


# While it is a dict, it gets the version of each file that is read.
FILES_READ: ContextVar[dict[Path, object] | None] = ContextVar("FILES_READ", default=None)


def file_version(path: Path) -> object:
    """It changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class UnreadableError(ModelError):
    """A file that the model refers to cannot be had. For a texture, that is only a warning."""

    def __init__(self, cause: str, name: str | None = None) -> None:
        super().__init__(cause if name is None else f"{name!r} {cause}")
        self.cause, self.name = cause, name


class Source:
    def __init__(
        self,
        source: ModelSource,
        allow_folders: FilePath | Iterable[FilePath] = (),
        *,
        wants_textures: bool = True,
    ) -> None:
        self.wants_textures = wants_textures
        self._source = source
        self._bytes_read = self._bytes_claimed = 0
        self._warnings: dict[str, dict[str, None]] = {}  # Each message, with the things that it is about.
        self.path: Path | None = None
        if isinstance(source, str | os.PathLike):
            self.path = Path(source)
        elif not isinstance(source, bytes | bytearray | memoryview):
            if not hasattr(source, "read"):
                raise TypeError(f"source must be a path, bytes or a binary file, not {source!r}")
            name = getattr(source, "name", None)
            # A member of a zip file has a name too, but no folder on disk.
            if isinstance(name, str) and isinstance(getattr(source, "raw", source), io.FileIO):
                self.path = Path(name)
        named = source if isinstance(source, str) else self.path or getattr(source, "name", None)
        self.label = str(named) if isinstance(named, str | Path) else "model data"  # for messages
        self.name = Path(named).stem if isinstance(named, str | Path) else "model"
        allowed = [allow_folders] if isinstance(allow_folders, str | os.PathLike) else list(allow_folders)
        own = [] if self.path is None else [self.path.parent]
        self._folders = [Path(os.path.abspath(folder)) for folder in (*own, *allowed)]

    def read(self) -> bytes:
        source = self._source
        if isinstance(source, str | os.PathLike):
            if _URL.match(self.label):
                raise ModelError("a URL is never opened: download the file first")
            return self._read_file(Path(source))
        data = source if isinstance(source, bytes | bytearray | memoryview) else _read_open(source)
        if isinstance(data, str):
            raise ModelError('the file is open as text: open it with mode "rb"')
        self._count_read(len(data))
        return bytes(data)

    def warn(self, message: str, *things: str) -> None:
        """All the things of one message make one warning, in which a list of them replaces its `{}`."""
        self._warnings.setdefault(message, {}).update(dict.fromkeys(things))

    @property
    def warnings(self) -> list[str]:
        return [
            message.replace("{}", _listed(list(things)), 1) if things else message
            for message, things in self._warnings.items()
        ]

    def claim(self, size: float, what: str) -> None:
        """Call before making `size` bytes from a count in the file, so that a false count costs nothing."""
        if size < 0:
            raise ModelError(f"the size of {what} is negative")
        allowed = limits.UNPACKED_BYTES + limits.UNPACKED_PER_BYTE * self._bytes_read
        limit = min(allowed, limits.MAX_UNPACKED_BYTES)
        limits.check_limit(self._bytes_claimed + size, limit, f"bytes once unpacked, at {what}")
        self._bytes_claimed += int(size)

    def claim_pixels(self, width: int, height: int) -> None:
        limits.check_limit(max(width, height), limits.MAX_TEXTURE_SIZE, "pixels along a texture")
        self.claim(2 * width * height, "a texture")  # half its size, since flat colours pack so well

    def read_referred(self, stored: str, *, search: bool = False) -> bytes:
        """The file at a path that the model holds. With `search`, any file of that name will do."""
        stored = stored.replace("\\", "/")
        if _URL.match(stored) and not (search and stored.lower().startswith("file:")):
            raise UnreadableError("is a URL, which is never opened: put the file beside the model", stored)
        if not self._folders:
            raise UnreadableError(f"is a separate file, and bytes have no folder: {_HOW_TO_ALLOW}", stored)
        outside = False
        for path in self._candidates(stored, search):
            if not self._is_allowed(path):
                outside = True
            elif os.path.isfile(path):
                try:
                    return self._read_file(path)
                except UnreadableError as error:
                    raise UnreadableError(f"cannot be used: {error}", stored) from None
        if outside:
            raise UnreadableError(
                f"is outside the model's folder: put it beside the model, or {_HOW_TO_ALLOW}", stored
            )
        advice = f": put it beside the model, or {_HOW_TO_ALLOW}" if search else ""
        raise UnreadableError(f"was not found{advice}", stored.rpartition("/")[2] if search else stored)

    def _candidates(self, stored: str, search: bool) -> Iterator[Path]:
        if "\0" in stored:
            return
        *folders, name = _folded(stored).split("/")
        stem, _, suffix = name.rpartition(".")
        exact = [Path(os.path.normpath(folder / stored)) for folder in self._folders]
        if search and suffix in _WORKING_SUFFIXES:
            yield from self._named(folders, [f"{stem}.{other}" for other in _IMAGE_SUFFIXES])
        yield from exact
        if search:
            others = _IMAGE_SUFFIXES if suffix in _IMAGE_SUFFIXES else ()
            yield from self._named(folders, [name, *(f"{stem}.{other}" for other in others)])
        else:  # the same path, as another system spells it
            wanted = {_folded(str(path)) for path in exact}
            yield from (path for path in self._named(folders, [name]) if _folded(str(path)) in wanted)

    def _named(self, folders: list[str], names: list[str]) -> Iterator[Path]:
        """Of the files with one name, those in a folder like the last of `folders` come first."""
        for name in names:
            found = self._files_by_name.get(name, [])
            yield from sorted(found, key=lambda path: [_folded(path.parent.name)] != folders[-1:])

    def _is_allowed(self, path: Path) -> bool:
        # By spelling first: on Windows, merely resolving //host/share connects to the host.
        if not any(path.is_relative_to(folder) for folder in (*self._folders, *self._real_folders)):
            return False
        try:
            real = Path(os.path.realpath(path))
        except (OSError, UnicodeError):  # a name that this system cannot spell
            return False
        return any(real.is_relative_to(folder) for folder in self._real_folders)

    @cached_property
    def _real_folders(self) -> list[Path]:
        return [Path(os.path.realpath(folder)) for folder in self._folders]

    @cached_property
    def _files_by_name(self) -> dict[str, list[Path]]:
        """Folded file name to paths, nearest first."""
        found: dict[str, list[Path]] = {}
        for folder in self._folders:
            for path in islice(_files_below(folder), _SEARCH_ENTRIES):
                found.setdefault(_folded(path.name), []).append(path)
        return found

    def _read_file(self, path: Path) -> bytes:
        try:
            if (noted := FILES_READ.get()) is not None:
                noted[path.absolute()] = file_version(path)
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableError("it is a folder or a device, not a file")
            self._count_read(status.st_size)
            return path.read_bytes()
        except FileNotFoundError:
            raise UnreadableError("no such file") from None
        except OSError as error:
            raise UnreadableError(f"it cannot be read: {error.strerror}") from None

    def _count_read(self, size: int) -> None:
        self._bytes_read += size
        limits.check_limit(self._bytes_read, limits.MAX_FILE_BYTES, _BYTES)


def _listed(things: list[str]) -> str:
    named = [repr(thing) for thing in things[:_MOST_NAMED]]
    *first, last = named + [f"{len(things) - len(named)} more"] * (len(things) > len(named))
    return f"{', '.join(first)} and {last}" if first else last


def _read_open(file: IO[bytes]) -> bytes:
    """A file that cannot tell its size, such as a pipe, is read no further than the limit."""
    if isinstance(getattr(file, "raw", file), io.FileIO) and file.seekable():
        limits.check_limit(os.fstat(file.fileno()).st_size - file.tell(), limits.MAX_FILE_BYTES, _BYTES)
    chunks, size = [], 0
    while chunk := file.read(1 << 26):
        limits.check_limit(size := size + len(chunk), limits.MAX_FILE_BYTES, _BYTES)
        chunks.append(chunk)
    return chunks[0] if len(chunks) == 1 or any(isinstance(one, str) for one in chunks) else b"".join(chunks)


def _folded(name: str) -> str:
    """Windows ignores letter case, and macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name).casefold()


def _files_below(folder: Path) -> Iterator[Path]:
    """Files and folders, breadth first, without following links."""
    level = [folder]
    for _ in range(_SEARCH_DEPTH + 1):
        parents, level = level, []
        for parent in parents:
            try:
                with os.scandir(parent) as listing:
                    entries = sorted(islice(listing, _SEARCH_ENTRIES), key=lambda entry: entry.name)
            except OSError:
                continue
            for entry in entries:
                yield Path(entry.path)
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    level.append(Path(entry.path))
