"""glTF primitives as meshes."""

from collections import Counter
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Ints, float_array, index_array
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import Mesh, MorphTarget
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.gltf.compression import DRACO, MissingDecoderError, decode_draco
from engine_plugin.formats.gltf.document import (
    COMPONENTS,
    Document,
    Json,
    extension,
    extras,
    name_of,
    normalized,
)
from engine_plugin.formats.gltf.materials import Materials
from engine_plugin.formats.polygon_mesh import TOO_MANY_WEIGHTS

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_WIDTHS = {"NORMAL": (3,), "TANGENT": (4,), "COLOR": (3, 4), "TEXCOORD": (2,)}
_OPTIONAL = tuple(_WIDTHS)  # A mesh can do without these attributes.


def morph_names(mesh: Json) -> list[str]:
    primitives = mesh.get("primitives") or []
    total = max((len(primitive.get("targets") or ()) for primitive in primitives), default=0)
    given: Any = next(
        (names for item in (mesh, *primitives) if (names := extras(item).get("targetNames"))), []
    )
    given = given if isinstance(given, list) else []
    return [str(given[i]) if i < len(given) and given[i] else f"morph_{i}" for i in range(total)]


class Meshes:
    """Reads each mesh once, however many nodes use it. Its morphs count from 0; it has no node or skin."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.materials = Materials(document)
        self._parts: dict[int, list[Mesh]] = {}

    def get(self, index: int) -> list[Mesh]:
        item = self._document.item("meshes", index)
        if index not in self._parts:
            name = name_of(item) or f"mesh_{index}"
            primitives = [p for p in item.get("primitives") or () if self._is_drawable(p, name)]
            users = Counter(primitive["attributes"]["POSITION"] for primitive in primitives)
            self._parts[index] = [
                self._read(p, name, users[p["attributes"]["POSITION"]] > 1) for p in primitives
            ]
        return self._parts[index]

    def _is_drawable(self, primitive: Json, name: str) -> bool:
        if primitive.get("mode", _TRIANGLES) not in (_TRIANGLES, _STRIP, _FAN):
            self._document.source.warn(f"mesh {name!r}: its lines or points were skipped")
        elif "POSITION" not in primitive["attributes"]:
            self._document.source.warn(f"mesh {name!r}: a primitive without positions was skipped")
        else:
            return True
        return False

    def _read(self, primitive: Json, name: str, shares_vertices: bool) -> Mesh:
        document = self._document
        material, numbers = (
            self.materials.get(primitive["material"]) if "material" in primitive else (None, [0])
        )
        uv_sets = [f"TEXCOORD_{number}" for number in numbers]
        arrays, indices = self._arrays(primitive, uv_sets, name)
        total = len(arrays["POSITION"])
        limits.check_limit(total, limits.MAX_VERTICES, "vertices")
        for key in [key for key in arrays if key.startswith(_OPTIONAL)]:
            with optional_part(document.source, f"the {key} of mesh {name!r}"):
                arrays[key] = _checked(key, arrays.pop(key), total)
        document.source.claim(12 * (total if indices is None else len(indices)), f"mesh {name!r}")
        corners = index_array(
            np.arange(total) if indices is None else indices, (None,), f"mesh {name!r}", total
        )
        is_listed = bool(extension(primitive, DRACO))  # Draco decodes strips to triangles
        triangles = _triangles(corners, _TRIANGLES if is_listed else primitive.get("mode", _TRIANGLES))
        used: Ints | slice = slice(None)
        if shares_vertices:  # VRM files give every primitive the vertices of the whole body
            used, inverse = np.unique(triangles, return_inverse=True)
            triangles = inverse.reshape(-1, 3)

        def own(array: NDArray[Any] | None) -> Any:
            if array is None:
                return None
            if len(array) != total:
                raise ModelError(
                    f"mesh {name!r} has {total} positions, but {len(array)} of another attribute"
                )
            document.source.claim(array[used].size * 4, f"mesh {name!r}")
            return array[used]

        sets = list(takewhile(lambda n: f"JOINTS_{n}" in arrays and f"WEIGHTS_{n}" in arrays, count()))
        joints = [own(arrays[f"JOINTS_{n}"]).astype(np.int32) for n in sets]
        weights = [normalized(own(arrays[f"WEIGHTS_{n}"])) for n in sets]
        targets = []
        for index, target in enumerate(primitive.get("targets") or ()):
            moves, turns = (
                document.array(target[key]) if key in target else None for key in ("POSITION", "NORMAL")
            )
            if moves is None:
                moves = np.broadcast_to(np.float32(0), (total, 3))
            targets.append(MorphTarget(index, own(moves), own(turns) if "NORMAL" in arrays else None))
        if len(sets) > 2 and (np.hstack(weights) > 0).sum(axis=1).max(initial=0) > limits.MAX_WEIGHTS:
            document.source.warn(TOO_MANY_WEIGHTS, name)
        colors, tangents = own(arrays.get("COLOR_0")), own(arrays.get("TANGENT"))
        if tangents is not None and not np.isfinite(tangents).all():  # as where a face has no area in the UVs
            document.source.warn(f"mesh {name!r}: some of its tangents are NaN, so all were left out")
            tangents = None
        return Mesh(
            own(arrays["POSITION"]),
            triangles,
            name=name,
            normals=own(arrays.get("NORMAL")),
            uvs=own(arrays.get(uv_sets[0])),
            second_uvs=own(arrays.get(uv_sets[1])) if uv_sets[1:] else None,
            colors=None if colors is None else normalized(colors),
            tangents=tangents,
            joints=np.hstack(joints) if sets else None,
            weights=np.hstack(weights) if sets else None,
            material=Material() if material is None and colors is not None else material,
            morph_targets=targets,
        )

    def _arrays(
        self, primitive: Json, uv_sets: list[str], name: str
    ) -> tuple[dict[str, NDArray[Any]], NDArray[Any] | None]:
        """The attributes that we use, and the indices."""
        document = self._document
        wanted = ("POSITION", "NORMAL", "TANGENT", "COLOR_0", *uv_sets, "JOINTS_", "WEIGHTS_")
        attributes = {key: index for key, index in primitive["attributes"].items() if key.startswith(wanted)}
        if draco := extension(primitive, DRACO):
            try:
                return self._draco_arrays(draco, attributes)
            except MissingDecoderError:
                if document.requires(DRACO) or "bufferView" not in document.item(
                    "accessors", attributes["POSITION"]
                ):
                    raise
        arrays = {
            key: document.array(index) for key, index in attributes.items() if not key.startswith(_OPTIONAL)
        }
        for key in [key for key in attributes if key not in arrays]:
            with optional_part(document.source, f"the {key} of mesh {name!r}"):
                arrays[key] = document.array(attributes[key])
        return arrays, document.array(primitive["indices"])[:, 0] if "indices" in primitive else None

    def _draco_arrays(
        self, draco: Json, attributes: dict[str, int]
    ) -> tuple[dict[str, NDArray[Any]], NDArray[Any]]:
        document = self._document
        ids = {key: id_ for key, id_ in draco["attributes"].items() if key in attributes}
        arrays, indices = decode_draco(document.view(draco["bufferView"])[0], ids, document.source)
        for key, index in attributes.items():
            accessor = document.item("accessors", index)
            if key in arrays:  # the decoder widens integers
                arrays[key] = arrays[key].astype(COMPONENTS[accessor["componentType"]])
                arrays[key] = normalized(arrays[key]) if accessor.get("normalized") else arrays[key]
            else:
                arrays[key] = document.array(index)
        return arrays, indices


def _checked(key: str, array: NDArray[Any], count: int) -> NDArray[Any]:
    if len(array) != count or array.shape[1] not in _WIDTHS[key.partition("_")[0]]:
        raise ModelError(f"it has {len(array)} rows of {array.shape[1]} for {count} positions")
    if key != "TANGENT":
        float_array(array, (None, None), "it")
    return array


def _triangles(corners: Ints, mode: int) -> Ints:
    if mode == _TRIANGLES:
        return corners[: len(corners) // 3 * 3].reshape(-1, 3)
    i = np.arange(max(0, len(corners) - 2))
    order = (i, i + 1 + i % 2, i + 2 - i % 2) if mode == _STRIP else (i + 1, i + 2, 0 * i)
    return corners[np.stack(order, axis=1)]
