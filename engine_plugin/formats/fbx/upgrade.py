"""Rewrites the records of an FBX 6 file as version 7 has them.

Version 6 names its objects and does not number them, keeps a mesh and its shapes within the node, and has all
animation in the list of takes.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.fbx import curves
from engine_plugin.formats.fbx.nodes import ROTATION, SCALING, TRANSLATION
from engine_plugin.formats.fbx.records import Packed, Record
from engine_plugin.formats.fbx.shapes import PERCENT
from engine_plugin.formats.source import Source

_TRANSFORM = {b"T": TRANSLATION, b"R": ROTATION, b"S": SCALING}
_HELD = b"Deformer", b"Material", b"Texture"  # These are connected to a mesh's node.
_AUTOMATIC = curves.TIME_INDEPENDENT | curves.NO_OVERSHOOT
# For each kind of tangent: its flags, how many numbers follow, and then how many kinds of weight.
_TANGENTS = {
    **dict.fromkeys("sb", (curves.USER, 2, 1)),
    **dict.fromkeys("pq", (_AUTOMATIC, 2, 2)),
    "a": (_AUTOMATIC, 0, 1),
    "d": (_AUTOMATIC, 1, 1),
    "t": (curves.TCB, 3, 0),
}
_OUT, _IN = curves.WEIGHTED_OUT, curves.WEIGHTED_IN
_WEIGHTS = {"n": (), "c": (), "r": (_OUT,), "l": (_IN,), "a": (_OUT, _IN)}


def upgrade(root: Record, source: Source) -> None:
    _Upgrade(root, source).run()


def is_from_blender(root: Record) -> bool:
    return root.text(b"Creator").startswith("Blender")


class _Upgrade:
    def __init__(self, root: Record, source: Source) -> None:
        self._root, self._source, self._numbers = root, source, count(1)
        self._objects, self._links = root.child(b"Objects").children, root.child(b"Connections").children
        self._sliders: dict[tuple[bytes, bytes], int] = {}  # By the labels of the node and of the shape.

    def run(self) -> None:
        joined = [link.values[1:3] for link in self._links if link.values[:1] == [b"OO"]]
        placed, below = {child for child, _ in joined}, dict[bytes, list[bytes]]()
        for child, parent in joined:
            below.setdefault(parent, []).append(child)
        for record in self._objects:
            _upgrade_properties(record)
            record.values[:0] = record.values[:1]
        self._root.children += [r for r in self._objects if r.name == b"GlobalSettings"]
        # The views of the program's own window are nodes too, but not in the scene.
        self._objects[:] = [
            r for r in self._objects if r.values and (r.name != b"Model" or r.values[0] in placed)
        ]
        kinds = {record.values[0]: record.name for record in self._objects}
        for model in [record for record in self._objects if record.name == b"Model"]:
            own = below.get(model.values[0], [])
            if model.values[2:3] in ([b"Mesh"], [b"Nurb"], [b"NurbsSurface"], [b"Patch"]):
                self._split_mesh(model, {kind: [n for n in own if kinds.get(n) == kind] for kind in _HELD})
        for take in self._root.child(b"Takes").all(b"Take"):
            layer = self._add(
                b"AnimationLayer", b"", b"", [], self._add(b"AnimationStack", take.values[0], b"", [])
            )
            starts: list[int] = []
            for model in (one for one in take.children if one.values and any(one.all(b"Channel"))):
                for name, channel in _properties(model):
                    starts += self._animate(layer, model.values[0], name, channel)
            span = take.child(b"LocalTime").values
            if (
                is_from_blender(self._root) and starts and span
            ):  # It counted keys and spans from different frames.
                span[:] = min(starts), min(starts) + span[-1] - span[0]

    def _add(self, kind: bytes, name: bytes, subkind: bytes, children: list[Record], *to: Any) -> int:
        """`to` is the object that it is connected to, and the property."""
        self._source.claim(512, "its objects")
        self._objects.append(
            Record(kind, [number := next(self._numbers), name + b"\0\x01", subkind], children)
        )
        if to:
            self._link(number, *to)
        return number

    def _link(self, child: Any, *to: Any) -> None:
        self._links.append(Record(b"C", [b"OP" if to[1:] else b"OO", child, *to], []))

    def _split_mesh(self, model: Record, held: dict[bytes, list[bytes]]) -> None:
        label = model.values[0]
        if model.values[2] == b"Mesh" and not any(model.all(b"Vertices")):
            return  # Its geometry is an object of its own.
        geometry = self._add(b"Geometry", b"", model.values[2], model.children, label)
        for skin in held[b"Deformer"]:
            self._link(skin, geometry)
        percents = {one.values[0]: one.values[4:5] for one in model.child(b"Properties70").children}
        for shape in model.all(b"Shape"):
            name, deformer = shape.values[0], self._add(b"Deformer", b"", b"BlendShape", [], geometry)
            percent = Record(PERCENT, percents.get(name, []), [])
            slider = self._sliders[label, name] = self._add(
                b"Deformer", name, b"BlendShapeChannel", [percent], deformer
            )
            self._add(b"Geometry", name, b"Shape", shape.children, slider)
        # A colour texture goes with polygons, and not with their material.
        slots = model.child(b"LayerElementMaterial").integers(b"Materials")
        textures = model.child(b"LayerElementTexture").integers(b"TextureId")
        for slot, first in zip(*np.unique(slots if len(slots) else [0], return_index=True), strict=True):
            texture = textures[min(first, len(textures) - 1)] if len(textures) else slot
            if 0 <= texture < len(held[b"Texture"]):
                listed = held[b"Material"][slot : slot + 1] or [self._add(b"Material", b"", b"", [], label)]  # type: ignore[list-item]
                self._link(held[b"Texture"][texture], listed[0], b"DiffuseColor")

    def _animate(self, layer: int, label: bytes, name: bytes, channel: Record) -> list[int]:
        """Returns the time of each curve's first key."""
        axes = {axis.values[0]: axis for axis in channel.all(b"Channel")}
        target: Any = label
        if (key := (label, name.removesuffix(b" (Shape)"))) in self._sliders:
            target, name = self._sliders[key], PERCENT
        axes = axes or {name: channel}
        defaults = [
            Record(b"P", [b"d|" + axis, b"", b"", b"", *own.child(b"Default").values], [])
            for axis, own in axes.items()
        ]
        group = self._add(b"AnimationCurveNode", b"", b"", [Record(b"Properties70", [], defaults)], layer)
        self._link(group, target, name)
        for axis, own in axes.items():
            if own.child(b"Key").values:
                self._add(b"AnimationCurve", b"", b"", [*_keys(own), *own.children], group, b"d|" + axis)
        return [int(time) for own in axes.values() for time in own.child(b"Key").values[:1]]


def _upgrade_properties(record: Record) -> None:
    """Version 7 has one more label before the values."""
    for block in record.all(b"Properties60"):
        block.name = b"Properties70"
        for entry in block.children:
            entry.values.insert(2, b"")


def _properties(model: Record) -> Iterator[tuple[bytes, Record]]:
    for channel in model.all(b"Channel"):
        if channel.values[0] == b"Transform":
            yield from ((_TRANSFORM.get(one.values[0], b""), one) for one in channel.all(b"Channel"))
        else:
            yield channel.values[0], channel


def _keys(channel: Record) -> list[Record]:
    """A key is a time, a value, a letter for its interpolation, and whatever that needs."""
    words, version, rows = iter(channel.child(b"Key").values), channel.value(b"KeyVer", 4005), []

    def letter() -> str:
        word = next(words)
        return word.decode("latin-1") if isinstance(word, bytes) else chr(int(word))

    try:
        for time in words:
            value, kind, data, packed = float(next(words)), letter(), [0.0] * 3, 0
            flags = {"L": curves.LINEAR, "C": curves.CONSTANT, "U": curves.CUBIC}[kind]
            if kind == "C" and version >= 4004:
                flags |= curves.HOLDS_NEXT * (letter() == "n")
            elif kind == "U":
                tangent = letter()
                own, numbers, weights = _TANGENTS[tangent]
                given, flags = [float(next(words)) for _ in range(numbers)], flags | own
                data[: numbers * (own != _AUTOMATIC)] = given * (own != _AUTOMATIC)
                for _ in range(
                    weights - (version <= 4004 and tangent in "apq") - (version < 4004 and tangent in "sb")
                ):
                    for side in _WEIGHTS[letter()]:
                        flags |= side
                        packed |= min(max(round(1e4 * float(next(words))), 0), 10_000) << 16 * (side == _IN)
            rows.append((time, value, flags, packed, *data))
    except (KeyError, StopIteration):
        raise ModelError(f"an animation curve is corrupt after {len(rows)} keys") from None
    table = np.array(rows, np.float64)
    attributes = np.pad(table[:, 4:], ((0, 0), (0, 1))).astype(np.float32)
    is_weighted = table[:, 3] > 0
    attributes.view(np.uint32)[is_weighted, 2] = table[is_weighted, 3]
    arrays: dict[bytes, Any] = {
        b"KeyTime": table[:, 0],
        b"KeyValueFloat": table[:, 1],
        b"KeyAttrFlags": table[:, 2],
        b"KeyAttrRefCount": np.ones(len(table)),
        b"KeyAttrDataFloat": attributes.ravel(),
    }
    return [Record(name, [Packed(array.view)], []) for name, array in arrays.items()]
