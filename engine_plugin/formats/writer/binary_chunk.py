"""The binary chunk of a GLB, with the views and accessors that describe it."""

import hashlib
from typing import Any

import numpy as np
import pygltflib
from numpy.typing import NDArray

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats
from engine_plugin.formats.gltf.document import COMPONENTS, WIDTHS

VERTICES, INDICES = pygltflib.ARRAY_BUFFER, pygltflib.ELEMENT_ARRAY_BUFFER
_CODES = {dtype: code for code, dtype in COMPONENTS.items()}
_TYPES = {width: name for name, width in WIDTHS.items()}


class BinaryChunk:
    """Equal arrays are stored once."""

    def __init__(self, gltf: Any) -> None:
        self._gltf = gltf
        self._views: list[tuple[bytearray, int | None]] = []
        self._shared: dict[
            bool, int
        ] = {}  # one view for all keys and one for all matrices: they must not mix
        self._accessors: dict[tuple[Any, ...], int] = {}

    def view(self, data: bytes, target: int | None = None) -> int:
        self._views.append((bytearray(data), target))
        return len(self._views) - 1

    def accessor(self, array: NDArray[Any], target: int | None = None, *, bounded: bool = False) -> int:
        """`array` is (count,) or (count, width). Floats become float32."""
        array = np.ascontiguousarray(
            array, "<f4" if array.dtype.kind == "f" else array.dtype.newbyteorder("<")
        )
        array = array.reshape(len(array), -1)
        key = hashlib.sha256(array.data).digest(), array.shape, array.dtype, target, bounded
        if key not in self._accessors:
            if target is not None:
                view, offset = self.view(array.tobytes(), target), 0
            else:
                if (is_matrix := array.shape[1] == 16) not in self._shared:
                    self._shared[is_matrix] = self.view(b"")
                view = self._shared[is_matrix]
                offset = len(self._views[view][0])
                self._views[view][0].extend(array.tobytes())
            self._accessors[key] = self._add(array, bounded, bufferView=view, byteOffset=offset or None)
        return self._accessors[key]

    def displacements(self, array: Floats, *, bounded: bool = False) -> int:
        """Like `accessor`, but sparse if few vertices move, as in most morph targets."""
        array = array.astype("<f4")
        rows = np.flatnonzero(array.any(axis=1))
        if len(rows) > len(array) / 3:
            return self.accessor(array, VERTICES, bounded=bounded)
        rows = rows if len(rows) else np.zeros(1, np.intp)  # not all readers take an accessor without data
        sparse = {
            "count": len(rows),
            "indices": {
                "bufferView": self.view(rows.astype("<u4").tobytes()),
                "componentType": pygltflib.UNSIGNED_INT,
            },
            "values": {"bufferView": self.view(array[rows].tobytes())},
        }
        return self._add(array, bounded, sparse=sparse, byteOffset=None)

    def finish(self) -> None:
        offset = 0
        for data, target in self._views:
            view = pygltflib.BufferView(buffer=0, byteOffset=offset, byteLength=len(data), target=target)
            self._gltf.bufferViews.append(view)
            offset += len(data)
        limits.check_limit(offset, limits.MAX_FILE_BYTES, "bytes in one GLB")
        self._gltf.set_binary_blob(b"".join(data for data, _ in self._views))
        self._gltf.buffers = [pygltflib.Buffer(byteLength=offset)]

    def _add(self, array: NDArray[Any], bounded: bool, **where: Any) -> int:
        accessor = pygltflib.Accessor(
            componentType=_CODES[array.dtype],
            count=len(array),
            type=_TYPES[array.shape[1]],
            normalized=None,
            **where,
        )
        if bounded:
            accessor.min, accessor.max = array.min(axis=0).tolist(), array.max(axis=0).tolist()
        self._gltf.accessors.append(accessor)
        return len(self._gltf.accessors) - 1
