"""FBX takes as clips: curves are evaluated layer by layer, and only then become quaternions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin.assets import limits, quaternions
from engine_plugin.assets.arrays import Flags, Floats, Ints, finite, float_array
from engine_plugin.assets.curves import Channel, Path
from engine_plugin.formats.builder import Motion
from engine_plugin.formats.fbx.curves import CurveSet, has_keys, varies
from engine_plugin.formats.fbx.nodes import PROPERTIES, ROTATION, SCALING, TRANSLATION, Nodes, is_uneven
from engine_plugin.formats.fbx.objects import Object, ObjectGraph
from engine_plugin.formats.fbx.shapes import PERCENT, ShapeChannel
from engine_plugin.formats.hierarchy import with_ancestors
from engine_plugin.formats.resample import resample
from engine_plugin.formats.text import decode

VISIBILITY, _WEIGHT = b"Visibility", b"Weight"
_ADD, _OVERRIDE, _PASS_THROUGH = 0, 1, 2  # a layer's BlendMode
_SEEN = b"Material", b"Texture"  # Keys of any other kind of object show nowhere in a model.
_AXES = {b"d|X": 0, b"d|Y": 1, b"d|Z": 2}
# Largest miss between keys: in quaternion components, scale, morph weight, or shares of the rig's size.
_TOLERANCE = 1.5e-4


class _Driven(NamedTuple):
    """One property of several objects, in one layer."""

    targets: list[Object]
    defaults: list[list[float]]  # for the axes that have no curve
    curves: list[list[int]]  # per target and axis, an index into the take's curves or -1


class Take:
    def __init__(self, stack: Object, graph: ObjectGraph, nodes: Nodes) -> None:
        self._name, self._graph, self._nodes = stack.name, graph, nodes
        self._curve_indices: dict[Object, int] = {}
        self._is_angle: list[bool] = []
        self._keyed: set[tuple[Object, bytes]] = set()
        layers = [
            layer for layer in dict.fromkeys(stack.sources(b"AnimationLayer")) if not layer.number(b"Mute")
        ]
        self._layers = {layer: self._read_layer(layer) for layer in layers}
        self._curves = CurveSet(list(self._curve_indices), self._is_angle, graph)
        self._start, self._end = _span(stack, graph) or self._curves.span
        finite(self._end - self._start, f"the duration of take {stack.name!r}", 0, limits.MAX_DURATION)
        self._keys, self._jumps = self._curves.prepare(self._start, self._end)

        moved = {nodes.indices[target] for name in PROPERTIES for target in self._targets(name)}
        scaled = {nodes.indices[target] for target in self._targets(SCALING)}
        for node in nodes.scale_sources if scaled else ():
            if nodes.parents[node] in scaled:
                scaled.add(node)
        self._involved = sorted(with_ancestors(moved | scaled, nodes.parents))
        graph.source.claim(256 * len(self._involved) + 16 * len(nodes.scale_sources), f"take {stack.name!r}")
        self._channels = self._targets(PERCENT)
        self._columns = {nodes.models[node]: column for column, node in enumerate(self._involved)}
        self._columns |= {channel: column for column, channel in enumerate(self._channels)}

    def unevenly_scaled(self) -> set[int]:
        """The nodes whose scale differs by axis at some key."""
        if not self._nodes.scale_sources or not self._targets(SCALING):
            return set()
        times = np.unique(np.clip([self._start, *self._keys, self._end], self._start, self._end))
        self._graph.source.claim(len(times) * len(self._involved) * 4, f"take {self._name!r}")
        uneven = np.zeros(len(self._involved), dtype=bool)
        for chunk in np.array_split(times, 1 + len(times) * len(self._involved) // 20_000):
            uneven |= is_uneven(self._layered(SCALING, self._curves.evaluate(chunk))[0]).any(axis=0)
        return set(np.array(self._involved)[uneven].tolist())

    def visibility(self) -> dict[int, tuple[Floats, Flags]]:
        """For each node whose visibility is keyed, when that changes and what it is from then on."""
        if not self._targets(VISIBILITY):
            return {}
        edges, found = np.unique(np.clip([self._start, *self._keys, self._end], self._start, self._end)), {}
        self._graph.source.claim(8 * len(edges) * len(self._curve_indices), f"take {self._name!r}")
        curves = self._curves.evaluate(np.append((edges[1:] + edges[:-1]) / 2, edges[-1]))
        for driven in (layer[VISIBILITY] for layer in self._layers.values() if VISIBILITY in layer):
            for target, values in zip(driven.targets, _values(driven, curves)[..., 0].T, strict=True):
                shown = np.abs(values) > 1e-6
                changes = np.flatnonzero(np.diff(shown, prepend=~shown[0]))
                found[self._nodes.indices[target]] = edges[changes] - self._start, shown[changes]
        return found

    def motion(
        self, helpers: Mapping[int, int], shapes: Mapping[Object, list[ShapeChannel]], size: float
    ) -> Motion:
        """`helpers` gives the builder's index of each node's helper. `size` is in the file's units."""
        nodes, involved = self._nodes, self._involved
        used = [
            (self._columns[channel], shape) for channel in self._channels for shape in shapes.get(channel, ())
        ]
        helped = [column for column, node in enumerate(involved) if node in helpers]
        morphs = [morph for _, shape in used for morph in shape.morphs]
        outputs: list[tuple[Path, list[int]]] = [
            ("translation", involved),
            ("rotation", involved),
            ("scale", involved + [helpers[involved[column]] for column in helped]),
            ("morph", morphs),
        ]

        def evaluate(times: Floats) -> list[Floats]:
            curves = self._curves.evaluate(times)
            layered = {
                name: self._layered(name, curves) for name in (*PROPERTIES, PERCENT) if self._targets(name)
            }
            values = {name: value for name, (value, _) in layered.items()}
            pose = nodes.locals(involved, values, layered[ROTATION][1] if ROTATION in layered else None)
            weights = [shape.weights(values[PERCENT][:, column, 0]) for column, shape in used]
            scales = np.concatenate([pose.scale, pose.undo[:, helped]], axis=1)
            found = (
                pose.translation,
                pose.rotation,
                scales,
                np.hstack([np.zeros((len(times), 0)), *weights])[..., None],
            )
            return [np.broadcast_to(value, (len(times), *value.shape[1:])) for value in found]

        channels: list[Channel] = []
        if involved or morphs:
            rest = nodes.locals(involved, {})
            above = np.maximum(np.abs(_parent_scales(nodes, involved)), 1e-9)[:, None]
            rest_scales = np.concatenate([rest.scale, rest.undo[:, helped]], axis=1)
            units = [size / above, 1.0, np.where(rest_scales[0] == 0, 1, np.abs(rest_scales[0])), 1.0]
            span = self._start, self._end
            tolerances = [_TOLERANCE * np.asarray(unit) for unit in units]
            times, values = resample(evaluate, span, self._keys, self._jumps, tolerances, self._graph.source)
            rests = [rest.translation, rest.rotation, rest_scales, np.full((1, len(morphs), 1), np.inf)]
            for (path, targets), table, at_rest in zip(outputs, values, rests, strict=True):
                channels += self._needed(path, targets, times - self._start, table, at_rest[0])
        return Motion(self._name, channels, self._end - self._start, self._graph.frame_rate)

    def _needed(
        self, path: Path, targets: Sequence[int], times: Floats, table: Floats, rest: Floats
    ) -> Iterator[Channel]:
        """A channel for each target that has keys of its own, or that leaves its rest pose."""
        name = {"translation": TRANSLATION, "rotation": ROTATION, "scale": SCALING, "morph": PERCENT}[path]
        low, high, models = table.min(axis=0), table.max(axis=0), self._nodes.models
        noise = 1e-6 * np.abs(table[0]).max(axis=1)
        moves = ~((high - low).max(axis=1) <= noise)
        differs = ~(np.abs(table[0] - rest).max(axis=1) <= noise)
        for column, target in enumerate(targets):
            if moves[column]:
                yield Channel(target, path, times, table[:, column])
            elif differs[column] or (target < len(models) and (models[target], name) in self._keyed):
                yield Channel(target, path, times[:1], table[:1, column])

    def _targets(self, name: bytes) -> list[Object]:
        found = (target for layer in self._layers.values() if name in layer for target in layer[name].targets)
        return list(dict.fromkeys(found))

    def _read_layer(self, layer: Object) -> dict[bytes, _Driven]:
        driven: dict[bytes, _Driven] = {}
        groups = layer.sources(b"AnimationCurveNode")
        for group in dict.fromkeys(groups + [g for g, name in layer.inputs if name == _WEIGHT]):
            for target, name in group.outputs:
                is_node = name in PROPERTIES and target in self._nodes.indices
                is_shape = name == PERCENT and target.subkind == b"BlendShapeChannel"
                is_switch = name == VISIBILITY and target in self._nodes.indices
                if not (is_node or is_shape or is_switch or (name == _WEIGHT and target is layer)):
                    if target.kind in _SEEN and any(map(varies, group.sources(b"AnimationCurve"))):
                        self._graph.source.warn(
                            "the animation of {} was left out", f"{target.name}.{decode(name)}"
                        )
                    continue
                self._graph.source.claim(4096, f"take {self._name!r}")
                curves = [-1, -1, -1]
                for curve, axis in group.inputs:
                    if curve.kind == b"AnimationCurve" and has_keys(curve):
                        if curve not in self._curve_indices:
                            self._curve_indices[curve] = len(self._is_angle)
                            self._is_angle.append(name == ROTATION)
                        curves[_AXES.get(axis, 0)] = self._curve_indices[curve]
                        self._keyed.add((target, name))
                axes = list(_AXES) if is_node else [b"d|" + name] * 3
                rest = target.vector(name, 100 if name == _WEIGHT else name == SCALING)
                entry = driven.setdefault(name, _Driven([], [], []))
                entry.targets.append(target)
                entry.defaults.append(
                    [group.number(axis, value) for axis, value in zip(axes, rest, strict=True)]
                )
                entry.curves.append(curves)
        return driven

    def _layered(self, name: bytes, curves: Floats) -> tuple[Floats, Floats | None]:
        """A property as (times, targets, 3) after all layers, and the rotation that upper layers add."""
        if name == PERCENT:
            rest = np.array([channel.vector(PERCENT) for channel in self._channels])
        else:
            rest = self._nodes.rest[name][self._involved]
        result = np.tile(rest, (len(curves), 1, 1))
        added: Floats | None = None
        for place, (layer, driven) in enumerate(self._layers.items()):
            if name not in driven:
                continue
            columns = np.array([self._columns[target] for target in driven[name].targets])
            values, below = _values(driven[name], curves), result[:, columns]
            mode = layer.number(b"BlendMode") if place else _OVERRIDE
            weight = (
                _values(driven[_WEIGHT], curves)[:, :1, :1]
                if _WEIGHT in driven
                else layer.number(_WEIGHT, 100)
            )
            weight = np.clip(np.divide(weight, 100), 0, 1) * np.ones((len(curves), 1, 1))
            kept = 1 if mode == _ADD else 1 - weight
            if mode not in (_ADD, _PASS_THROUGH):
                result[:, columns] = values
                if added is not None:
                    added[:, columns] = quaternions.IDENTITY
            elif name == ROTATION and not layer.number(b"RotationAccumulationMode"):
                if added is None:
                    added = np.tile(quaternions.IDENTITY, (*result.shape[:2], 1))
                nodes: Ints = np.array(self._involved)[columns]
                turn = self._nodes.rotations(values, nodes)
                if mode == _ADD:
                    part = quaternions.slerp(quaternions.IDENTITY, turn, weight[..., 0])
                    added[:, columns] = quaternions.multiply(added[:, columns], part)
                else:
                    goal = quaternions.multiply(
                        quaternions.inverse(self._nodes.rotations(below, nodes)), turn
                    )
                    added[:, columns] = quaternions.slerp(added[:, columns], goal, weight[..., 0])
            elif name == SCALING and not layer.number(b"ScaleAccumulationMode"):
                result[:, columns] = _power(below, kept) * _power(values, weight)
            else:
                result[:, columns] = below * kept + values * weight
        return result, added


def _values(driven: _Driven, curves: Floats) -> Floats:
    indices = np.array(driven.curves)
    values = np.tile(
        float_array(driven.defaults, (None, 3), "animated values", np.float64), (len(curves), 1, 1)
    )
    values[:, indices >= 0] = curves[:, indices[indices >= 0]]
    return values


def _power(scales: Floats, exponent: Floats | int) -> Floats:
    return np.where(np.equal(exponent, 0), 1, np.sign(scales) * np.abs(scales) ** exponent)


def _parent_scales(nodes: Nodes, involved: list[int]) -> Floats:
    """Roughly how much each node's translation is magnified at rest."""
    scales = {-1: 1.0}
    for node in involved:
        scales[node] = scales[nodes.parents[node]] * float(np.abs(nodes.rest[SCALING][node]).max())
    return np.array([scales[nodes.parents[node]] for node in involved])


def _span(stack: Object, graph: ObjectGraph) -> tuple[float, float] | None:
    """The seconds that the take declares, wherever the exporter put them."""
    spans = [
        [stack.number(kind + b"Start"), stack.number(kind + b"Stop")] for kind in (b"Local", b"Reference")
    ]
    for start, stop in (*spans, graph.listed_spans.get(stack.name, (0, 0))):
        if stop > start or stop == start != 0:
            return start / graph.ticks_per_second, stop / graph.ticks_per_second
    return None
