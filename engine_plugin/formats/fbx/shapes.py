"""FBX blend shapes as morph targets."""

from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats, float_array, index_array
from engine_plugin.assets.mesh import MorphTarget
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.fbx.objects import Object
from engine_plugin.formats.polygon_mesh import PolygonMesh

PERCENT = b"DeformPercent"


class ShapeChannel(NamedTuple):
    """One slider. Each of its shapes is a morph, at full weight where the slider reaches its stop."""

    morphs: list[int]
    stops: Floats  # percent, ascending and not 0

    def weights(self, percent: Floats) -> Floats:
        """(times, morphs). Beyond the outer stops, the last two shapes go on."""
        zero = int(self.stops.searchsorted(0))
        stops = np.insert(self.stops, zero, 0)
        below = np.clip(stops.searchsorted(percent) - 1, 0, len(stops) - 2)
        fraction = (percent - stops[below]) / (stops[below + 1] - stops[below])
        weights, rows = np.zeros((len(percent), len(stops))), np.arange(len(percent))
        weights[rows, below], weights[rows, below + 1] = 1 - fraction, fraction
        return np.delete(weights, zero, axis=1)


def add_shapes(
    geometry: Object, surface: PolygonMesh, node: int, builder: Builder
) -> dict[Object, ShapeChannel]:
    """Gives the surface its morph targets. The last shape takes the slider's name: `smile@50`, `smile`."""
    found = {}
    for deformer in geometry.sources(b"Deformer", b"BlendShape"):
        for channel in deformer.sources(b"Deformer", b"BlendShapeChannel"):
            shapes = channel.sources(b"Geometry", b"Shape")
            if not shapes or channel in found:
                continue
            listed = float_array(channel.record.floats(b"FullWeights"), (None,), "FullWeights", np.float64)
            # Blender fills FullWeights with one weight for each vertex of its one shape.
            is_per_vertex = len(shapes) == 1 and len(listed) > 1
            stops = (
                listed
                if len(listed) >= len(shapes) and not is_per_vertex
                else np.linspace(0, 100, len(shapes) + 1)[1:]
            )
            by_stop = dict(
                sorted(
                    zip([stop or 100 for stop in stops.tolist()], shapes, strict=False),
                    key=lambda pair: pair[0],
                )
            )
            slider = found[channel] = ShapeChannel([], np.array(list(by_stop)))
            channel.own.setdefault(PERCENT, [channel.record.value(PERCENT, 0)])
            at_rest = slider.weights(np.array([channel.number(PERCENT)]))[0]
            name = channel.name.removeprefix(f"{deformer.name}.")  # Maya writes "blendShape1.smile"
            for (stop, shape), weight in zip(by_stop.items(), at_rest.tolist(), strict=True):
                morph = builder.add_morph(
                    name if stop == slider.stops[-1] else f"{name}@{stop:g}", node, weight
                )
                builder.source.claim(24 * len(surface.points), f"blend shape {name!r}")
                surface.morph_targets.append(
                    _target(morph, shape, len(surface.points), listed if is_per_vertex else None)
                )
                slider.morphs.append(morph)
    return found


def _target(morph: int, shape: Object, count: int, percents: Floats | None) -> MorphTarget:
    what = f"blend shape {shape.name!r}"
    points = index_array(shape.record.integers(b"Indexes"), (None,), what, count)
    amounts = percents[:, None] / 100 if percents is not None and len(percents) == len(points) else 1
    moves, turns = np.zeros((2, count, 3), np.float32)
    moves[points] = float_array(shape.record.floats(b"Vertices", 3), (len(points), 3), what) * amounts
    normals = shape.record.floats(b"Normals", 3)
    if len(normals) != len(points) or not normals.any():
        return MorphTarget(morph, moves)
    turns[points] = normals * amounts
    return MorphTarget(morph, moves, turns)
