"""Draco and meshopt data, through the optional `compressed` extra."""

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.source import Source

DRACO = "KHR_draco_mesh_compression"
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")


class MissingDecoderError(ModelError):
    """The extra is not installed. A file may hold plain data as well, for readers without it."""


def decode_meshopt(data: memoryview, options: dict[str, Any], source: Source) -> memoryview:
    meshopt = _decoder("meshopt", "meshopt")
    count, stride, kind = options["count"], options["byteStride"], options.get("filter", "NONE")
    source.claim(count * stride, "meshopt data")
    try:
        rows = meshopt.decode_gltf_buffer(
            bytes(data), count, stride, options["mode"], None if kind == "NONE" else kind
        )
    except Exception as error:  # the decoder does not document what it raises
        raise ModelError(f"its meshopt data is corrupt: {error}") from None
    return memoryview(rows.tobytes())


def decode_draco(
    data: memoryview, ids: dict[str, int], source: Source
) -> tuple[dict[str, NDArray[Any]], NDArray[Any]]:
    """The attributes with these ids, and the indices of the triangles."""
    draco = _decoder("DracoPy", "Draco")
    source.claim(128 * sum(_declared_counts(data)), "Draco data")
    try:
        mesh = draco.decode(bytes(data))
        arrays = {name: np.asarray(mesh.get_attribute_by_unique_id(id_)["data"]) for name, id_ in ids.items()}
        return arrays, np.asarray(mesh.faces).ravel()
    except Exception as error:  # the decoder does not document what it raises
        raise ModelError(f"its Draco data is corrupt: {error}") from None


def _decoder(module: str, label: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        advice = 'pip install "esper-rig[compressed]"'
        raise MissingDecoderError(f"it is compressed with {label}, which needs an extra: {advice}") from None


def _declared_counts(data: memoryview) -> tuple[int, int]:
    """A Draco stream's numbers of points and faces, for which its decoder allocates at once."""
    if bytes(data[:6]) != b"DRACO\2" or len(data) < 14 or data[6] < 2 or data[7] != 1:
        raise ModelError("its Draco data is corrupt: it is no triangle mesh of version 2.2")
    stream = iter(data[11:])
    if data[10] & 0x80:
        for _ in range(_varint(stream)):
            _varint(stream)
            _skip_metadata(stream)
        _skip_metadata(stream)
    if data[8]:  # edgebreaker: the kind of traversal comes first
        next(stream, 0)
    return _varint(stream), _varint(stream)


def _varint(stream: Iterator[int]) -> int:
    value = 0
    for shift, byte in zip(range(0, 70, 7), stream, strict=False):
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ModelError("its Draco data is truncated or corrupt")


def _skip_metadata(stream: Iterator[int]) -> None:
    def skip(size: int) -> None:
        for _ in zip(range(size), stream, strict=False):
            pass

    for _ in range(_varint(stream)):
        skip(next(stream, 0))
        skip(_varint(stream))
    for _ in range(_varint(stream)):
        skip(next(stream, 0))
        _skip_metadata(stream)
