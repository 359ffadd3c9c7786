"""`load_model`: tells a file's format from its content and hands it to that reader."""

import gc
import importlib
import os
import re
import struct
import threading
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import numpy as np

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.errors import ModelError, ModelWarning, unknown_name
from engine_plugin.assets.model import Model
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.source import FilePath, ModelSource, Source
from engine_plugin.formats.space import TURNS_TO_Y_UP, UpAxis
from engine_plugin.formats.text import decode

# A module of this package with `read(data, builder)`, by how its files begin.
_READERS = {
    "gltf.reader": rb"glTF|\s*\{",
    "fbx.reader": rb"Kaydara FBX|\s*; ?FBX |(\s|;[^\r\n]*+)*+(FBXHeader\w+|GlobalSettings|Objects) ?:",
    "collada.reader": rb"(?s)\s*(<[?!].{0,4096}?)?<COLLADA\b",
    "directx.reader": rb"xof ",
    "bvh": rb"(?i)\s*HIERARCHY\b",
    "scenery.ply": rb"(?i)\s*ply\s",
    "scenery.stl": rb"(?i)\s*solid\b",
    "scenery.obj": rb"(\s|#[^\r\n]*+)*+(v|vt|vn|o|g|s|mtllib|usemtl)\s",
}
# What people try to load, and what to do instead.
_ADVICE = {
    rb"version https://git-lfs": "it is only a Git LFS pointer: run git lfs pull",
    rb"BLENDER": "it is a Blender project: export it as glTF or FBX",
    rb"//Maya ASCII|FOR[48].{4,12}Maya": "it is a Maya scene: export it as FBX",
    rb"PK\x03\x04": "it is a zip archive: unpack it first",
    rb"\Z": "the file is empty",
    b"": "it is truncated, corrupt, or none of glTF, FBX, Collada, DirectX .x, BVH, OBJ, STL and PLY",
}
# What a reader raises when a field is absent or of the wrong kind.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct.error, zlib.error)


@cache
def _background(process: int) -> ThreadPoolExecutor:
    """Each process has its own, since a forked child inherits no threads."""
    # Readers hold the GIL for part of their work, so more than one thread would starve the game.
    return ThreadPoolExecutor(1, "esper-rig-loader")


def load_model(
    source: ModelSource,
    *,
    scale: float = 1.0,
    up: UpAxis | None = None,
    allow_folders: FilePath | Iterable[FilePath] = (),
) -> Model:
    """Reads glTF, FBX, Collada, .x, BVH, OBJ, STL or PLY from a path, bytes or a binary file, without GL.

    `scale` multiplies the size that the file gives, and `up` overrides which of its axes points up.
    Files that the model refers to are read from its own folder tree and from `allow_folders` only.
    A file that cannot be used raises `ModelError`. What had to be left out raises a `ModelWarning`.
    """
    file = Source(source, allow_folders)
    model = read_model(file, scale=scale, up=up)
    for message in model.warnings:
        warnings.warn(f"{file.label}: {message}", ModelWarning, stacklevel=2)
    return model


def load_model_async(
    source: ModelSource,
    *,
    scale: float = 1.0,
    up: UpAxis | None = None,
    allow_folders: FilePath | Iterable[FilePath] = (),
) -> Future[Model]:
    """Starts `load_model` on a background thread. Models load in the order in which they were asked for.

    Poll the future's `done()` each frame; its `result()` gives the model or raises the `ModelError`.
    """
    return in_background(lambda: load_model(source, scale=scale, up=up, allow_folders=allow_folders))


def in_background(load: Callable[[], Model]) -> Future[Model]:
    return _background(os.getpid()).submit(load)


def read_model(file: Source, *, scale: float = 1.0, up: UpAxis | None = None) -> Model:
    """Like `load_model`, but leaves the warnings to the caller."""
    scale = finite(scale, "scale", 1e-9, 1e9)
    if up is not None and up not in TURNS_TO_Y_UP:
        raise unknown_name("up axis", up, TURNS_TO_Y_UP)
    try:
        with _collector_paused(), np.errstate(all="ignore"):  # the assets refuse whatever is not finite
            return _read(file, scale, up)
    except ModelError as error:
        raise ModelError(f"{file.label}: {error}") from None
    except (RecursionError, MemoryError) as error:
        raise ModelError(f"{file.label}: it is nested too deeply or is too large to load") from error
    except _MALFORMED as error:
        cause = f"{error} is missing" if type(error) is KeyError else str(error)[:300]
        raise ModelError(f"{file.label}: the file is corrupt: {cause}") from error


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsing makes objects by the ten thousand, and each batch would start a walk over the game's own.

    The switch is global, so a background thread leaves it to the game.
    """
    pauses = gc.isenabled() and threading.current_thread() is threading.main_thread()
    if pauses:
        gc.disable()
    try:
        yield
    finally:
        if pauses:
            gc.enable()


def _read(source: Source, scale: float, up: UpAxis | None) -> Model:
    data = source.read()
    # Binary STL has no signature, and its header may begin with anything.
    is_stl = len(data) == 84 + 50 * int.from_bytes(data[80:84], "little") and not data.startswith(b"glTF")
    reader, builder = "scenery.stl" if is_stl else _reader_for(data[:65536]), Builder(source)
    if reader is None:  # A byte-order mark or UTF-16 may hide how a text begins.
        if (reader := _reader_for(decode(data[:65536]).encode())) is None:
            raise ModelError(next(advice for start, advice in _ADVICE.items() if re.match(start, data[:64])))
        data = decode(data).encode()
    importlib.import_module(f"engine_plugin.formats.{reader}").read(data, builder)
    space = builder.space
    turn = space.turn if up is None else TURNS_TO_Y_UP[up]
    builder.space = space._replace(unit=space.unit * scale, turn=turn)
    return builder.build()


def _reader_for(start: bytes) -> str | None:
    return next((reader for reader, signature in _READERS.items() if re.match(signature, start)), None)
