"""A glTF file's JSON, and the arrays that its accessors describe."""

import base64
import json
import struct
from contextlib import suppress
from typing import Any, TypeAlias
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from engine_plugin.assets.arrays import index_array
from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.gltf.compression import MESHOPT, MissingDecoderError, decode_meshopt
from engine_plugin.formats.source import Source, UnreadableError
from engine_plugin.formats.text import decode

Json: TypeAlias = dict[str, Any]

COMPONENTS: dict[int, np.dtype[Any]] = {
    code: np.dtype(name)
    for code, name in {
        5120: "i1",
        5121: "u1",
        5122: "<i2",
        5123: "<u2",
        5124: "<i4",
        5125: "<u4",
        5126: "<f4",
    }.items()
}
_FLOAT = 5126
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def extension(item: Json, name: str) -> Json:
    """An item's extension of this name, or an empty one."""
    found: Json = (item.get("extensions") or {}).get(name) or {}
    return found


def extras(item: Json) -> Json:
    found = item.get("extras")
    return found if isinstance(found, dict) else {}  # any JSON value is allowed there


def name_of(item: Json) -> str:
    name = item.get("name")
    return "" if name is None else str(name)


class Document:
    def __init__(self, data: bytes, source: Source) -> None:
        self.source = source
        text, self._binary_chunk = _glb_chunks(data) if data[:4] == b"glTF" else (data, None)
        try:
            self.json: Json = json.loads(decode(text).rstrip("\0"), parse_float=_number)
        except ValueError as error:
            raise ModelError(f"its JSON is truncated or corrupt: {error}") from None
        if not isinstance(self.json, dict) or not isinstance(self.json.get("asset"), dict):
            raise ModelError("it is JSON, but not glTF: it has no 'asset'")
        if not str(version := self.json["asset"].get("version", "2.0")).startswith("2"):
            raise _old_version(version)
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, tuple[memoryview, int]] = {}
        self._arrays: dict[int, NDArray[Any]] = {}

    def all(self, kind: str) -> list[Json]:
        return self.json.get(kind) or []

    def item(self, kind: str, index: object) -> Json:
        items: list[Json] = self.json.get(kind) or []
        if type(index) is not int or not 0 <= index < len(items):
            fault = "out of range" if type(index) is int else "no whole number"
            raise ModelError(f"index {index!r} is {fault}: the file has {len(items)} {kind}")
        return items[index]

    def requires(self, extension_name: str) -> bool:
        return extension_name in (self.json.get("extensionsRequired") or ())

    def read_uri(self, uri: str, *, search: bool = False) -> bytes:
        uri = uri.strip()
        if uri[:5].lower() == "data:":
            header, _, payload = uri.partition(",")
            if not header.endswith(";base64"):
                return unquote(payload, "latin-1").encode("latin-1")
            return base64.b64decode(unquote(payload) + "==")
        try:
            return self.source.read_referred(unquote(uri), search=search)
        except UnreadableError:
            with suppress(UnreadableError):  # some exporters do not escape a "%"
                return self.source.read_referred(uri, search=search)
            raise

    def view(self, index: int) -> tuple[memoryview, int]:
        """A buffer view's bytes and its stride, which is 0 where elements are packed."""
        found = self._views.get(index)
        if found is None:
            view = self.item("bufferViews", index)
            found = self._views[index] = self._unpacked(view), view.get("byteStride") or 0
        return found

    def array(self, index: int) -> NDArray[Any]:
        """An accessor as (count, width). Normalised integers become floats. Never write to it."""
        array = self._arrays.get(index)
        if array is None:
            accessor = self.item("accessors", index)
            try:
                array = self._arrays[index] = self._decode(accessor)
            except MissingDecoderError:
                raise
            except ModelError as error:
                raise ModelError(f"accessor {index}: {error}") from None
        return array

    def float_bytes(self, indices: list[int], *, is_unit: bool) -> list[memoryview]:
        """Each accessor as packed float32. With `is_unit`, any integers count as normalised.

        Clips have thousands of accessors, and those that are plain need no array of their own.
        """
        accessors, views, buffers = self.all("accessors"), self.all("bufferViews"), self._buffers
        found = []
        for index in indices:
            try:
                accessor = accessors[index]
                view = views[place := accessor["bufferView"]]
                start, offset = view.get("byteOffset", 0), accessor.get("byteOffset", 0)
                size = 4 * accessor["count"] * WIDTHS[accessor["type"]]
                data = buffers[view["buffer"]][start : start + view["byteLength"]][offset : offset + size]
                is_plain = accessor["componentType"] == _FLOAT and "sparse" not in accessor
                is_packed = "byteStride" not in view and "extensions" not in view
                is_whole = len(data) == size and (index | place | start | offset | view["byteLength"]) >= 0
                if is_plain and is_packed and is_whole:
                    found.append(data)
                    continue
            except (AttributeError, LookupError, TypeError):
                pass  # the long way reads the buffer, or says what is wrong
            array = self.array(index)
            self.source.claim(4 * array.size, f"accessor {index}")
            found.append(memoryview((normalized(array) if is_unit else array).astype("<f4").tobytes()))
        return found

    def _decode(self, accessor: Json) -> NDArray[Any]:
        dtype, width = COMPONENTS.get(accessor["componentType"]), WIDTHS.get(accessor["type"])
        if dtype is None or width is None:
            raise ModelError(f"unknown type {accessor['type']!r} of {accessor['componentType']!r}")
        count = accessor["count"]
        if "bufferView" in accessor:
            array = self._elements(accessor, count, width, dtype)
        else:
            self.source.claim(count * width * 4, "an accessor without data")
            array = np.zeros((count, width), dtype)
        if "sparse" in accessor:
            sparse = accessor["sparse"]
            kind = COMPONENTS[sparse["indices"]["componentType"]]
            rows = self._elements(sparse["indices"], sparse["count"], 1, kind)[:, 0]
            if not array.flags.owndata:
                self.source.claim(array.nbytes, "a sparse accessor")
                array = array.copy()
            values = self._elements(sparse["values"], sparse["count"], width, dtype)
            array[index_array(rows, (None,), "sparse indices", count)] = values
        if accessor.get("normalized"):
            self.source.claim(array.size * 4, "a normalised accessor")
            return normalized(array)
        return array

    def _elements(self, where: Json, count: int, width: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        data, stride = self.view(where["bufferView"])
        offset, size = where.get("byteOffset", 0), width * dtype.itemsize
        stride = stride or size
        if count < 0 or offset < 0 or stride < size or offset + (count - 1) * stride + size > len(data):
            raise ModelError(f"{count:,} elements from byte {offset:,} do not fit its {len(data):,} bytes")
        return np.ndarray((count, width), dtype, data, offset, (stride, dtype.itemsize))

    def _unpacked(self, view: Json) -> memoryview:
        for name in MESHOPT if "extensions" in view else ():
            if packed := extension(view, name):
                try:
                    return decode_meshopt(self._slice(packed), packed, self.source)
                except MissingDecoderError:
                    if self.requires(name):
                        raise
        return self._slice(view)

    def _slice(self, view: Json) -> memoryview:
        buffer = self._buffer(view["buffer"])
        start, length = view.get("byteOffset", 0), view["byteLength"]
        if start < 0 or length < 0 or start + length > len(buffer):
            raise ModelError(f"a buffer is truncated: it has {len(buffer):,} bytes, not {start + length:,}")
        return buffer[start : start + length]

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            uri = self.item("buffers", index).get("uri")
            try:
                data = self._binary_chunk if uri is None else memoryview(self.read_uri(uri))
            except UnreadableError as error:
                raise ModelError(f"buffer {error}") from None
            if data is None:
                raise ModelError(f"buffer {index} has no data")
            self._buffers[index] = data
        return self._buffers[index]


def normalized(array: NDArray[Any]) -> NDArray[Any]:
    """Integers as floats from 0 to 1, or from -1 to 1 if they are signed."""
    if array.dtype.kind == "f":
        return array
    return np.asarray(np.maximum(array.astype(np.float32) / np.float32(np.iinfo(array.dtype).max), -1))


def _number(text: str) -> float:
    """glTF lets an index or a count be written as 3.0 or 1e2."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**32 else number


def _old_version(version: object) -> ModelError:
    return ModelError(f"glTF version {version} is not supported: export it again as glTF 2.0")


def _glb_chunks(data: bytes) -> tuple[bytes, memoryview | None]:
    if len(data) < 20:
        raise ModelError("the file is truncated: it ends within the GLB header")
    version, length = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise _old_version(version)
    chunks: dict[bytes, memoryview] = {}
    at = 12
    while at + 8 <= min(length, len(data)) and len(chunks) < 16:
        size, kind = struct.unpack_from("<I4s", data, at)
        if at + 8 + size > len(data):
            raise ModelError(f"the file is truncated: it has {len(data):,} bytes, not {at + 8 + size:,}")
        if kind in chunks:
            break
        chunks[kind] = memoryview(data)[at + 8 : at + 8 + size]
        at += 8 + size
    if b"JSON" not in chunks:
        raise ModelError("the GLB has no JSON chunk")
    return bytes(chunks[b"JSON"]), chunks.get(b"BIN\0")
