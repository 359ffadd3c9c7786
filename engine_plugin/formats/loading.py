"""`load_model`: tells a file's format from its content and hands it to that reader."""

import importlib
import re
import struct
import warnings
import zlib
from collections.abc import Iterable

import numpy as np

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.errors import ModelError, ModelWarning, unknown_name
from engine_plugin.assets.model import Model
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.source import FilePath, ModelSource, Source
from engine_plugin.formats.space import TURNS_TO_Y_UP, UpAxis
from engine_plugin.formats.text import without_bom

# A module of this package with `read(data, builder)`, by how its files begin.
_READERS = {
    "gltf.reader": rb"glTF|\s*\{",
    "fbx.reader": rb"Kaydara FBX|\s*; ?FBX |(\s|;[^\r\n]*+)*+(FBXHeader\w+|GlobalSettings|Objects) ?:",
    "bvh": rb"(?i)\s*HIERARCHY\b",
}
# What a reader raises when a field is absent or of the wrong kind.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct.error, zlib.error)


def load_model(
    source: ModelSource,
    *,
    scale: float = 1.0,
    up: UpAxis | None = None,
    allow_folders: FilePath | Iterable[FilePath] = (),
) -> Model:
    """Reads a model from a path, bytes or a binary file. It needs no GL, and is safe on any thread.

    `scale` multiplies the size that the file gives, and `up` overrides which of its axes points up.
    Files that the model refers to are read from its own folder tree and from `allow_folders` only.
    A file that cannot be used raises `ModelError`. What had to be left out raises a `ModelWarning`.
    """
    scale = finite(scale, "scale", 1e-9, 1e9)
    if up is not None and up not in TURNS_TO_Y_UP:
        raise unknown_name("up axis", up, TURNS_TO_Y_UP)
    file = Source(source, allow_folders)
    try:
        with np.errstate(all="ignore"):  # the assets' constructors refuse whatever is not finite
            model = _read(file, scale, up)
    except ModelError as error:
        raise ModelError(f"{file.label}: {error}") from None
    except (RecursionError, MemoryError) as error:
        raise ModelError(f"{file.label}: it is nested too deeply or is too large to load") from error
    except _MALFORMED as error:
        cause = f"{error} is missing" if type(error) is KeyError else str(error)
        raise ModelError(f"{file.label}: the file is corrupt: {cause}") from error
    for message in model.warnings:
        warnings.warn(f"{file.label}: {message}", ModelWarning, stacklevel=2)
    return model


def _read(source: Source, scale: float, up: UpAxis | None) -> Model:
    data = without_bom(source.read())
    builder = Builder(source)
    importlib.import_module(f"engine_plugin.formats.{_reader_for(data)}").read(data, builder)
    space = builder.space
    turn = space.turn if up is None else TURNS_TO_Y_UP[up]
    builder.space = space._replace(unit=space.unit * scale, turn=turn)
    return builder.build()


def _reader_for(data: bytes) -> str:
    for reader, signature in _READERS.items():
        if re.match(signature, data[:4096]):
            return reader
    raise ModelError("the file is empty" if not data else "it is not a glTF file")
