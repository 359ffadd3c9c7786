"""glTF animations as channels. Files hold thousands of them, so the work on each is kept small."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine_plugin.assets.curves import WIDTHS, Channel, Interpolation, Path
from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.builder import Motion
from engine_plugin.formats.gltf.document import Document, Json, extension, name_of, normalized

INTERPOLATIONS: dict[str, Interpolation] = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}
_PATHS: dict[str, Path] = {
    "translation": "translation",
    "rotation": "rotation",
    "scale": "scale",
    "weights": "morph",
}
_POINTER = re.compile(r"/nodes/(\d+)/(\w+)")


def read_animation(
    document: Document, index: int, nodes: dict[int, int], morphs: dict[int, list[int]]
) -> Motion:
    """`nodes` and `morphs` give the builder's indices for each of the file's nodes that is in the scene."""
    item = document.item("animations", index)
    name = name_of(item) or f"clip_{index}"
    samplers = dict(enumerate(item.get("samplers") or ()))
    channels: list[Channel] = []
    inputs: dict[int, NDArray[Any]] = {}
    size = 0
    for channel in item.get("channels") or ():
        target = channel["target"]
        node, kind = target.get("node"), target["path"]
        if kind == "pointer":
            node, kind = _pointed_at(document, target)
        path = _PATHS.get(kind)
        if path is None or node is None:
            continue
        sampler = samplers.get(channel["sampler"])
        if sampler is None:
            raise ModelError(f"clip {name!r}: sampler index {channel['sampler']!r} is out of range")
        times = inputs.get(sampler["input"])
        if times is None:
            times = inputs[sampler["input"]] = document.array(sampler["input"]).ravel()
        if node not in nodes or (nodes[node] < 0 and path != "morph"):
            document.item("nodes", node)
            continue
        if not len(times):
            continue
        values, tangents = document.array(sampler["output"]), None
        size += values.size + 2 * len(times)
        interpolation = INTERPOLATIONS.get(sampler.get("interpolation", "LINEAR"), "linear")
        if path == "rotation":
            values = normalized(values)
        if path == "morph":
            targets = morphs.get(node, [])
            document.source.claim((512 + 8 * len(times)) * len(targets), f"clip {name!r}")
            if targets:
                keys = _by_key(normalized(values), times, interpolation, name)
                for target, column in zip(targets, np.moveaxis(keys, 2, 0), strict=False):
                    tangents = column[:, ::2, None] if interpolation == "cubic" else None
                    channels.append(
                        Channel(target, path, times, column[:, keys.shape[1] // 2], interpolation, tangents)
                    )
            continue
        if interpolation == "cubic" or values.shape != (len(times), WIDTHS[path]):
            keys = _by_key(values, times, interpolation, name)
            if keys.shape[2] != WIDTHS[path]:
                raise ModelError(f"clip {name!r}: {values.size} numbers do not make {len(times)} {path} keys")
            values, tangents = keys[:, keys.shape[1] // 2], keys[:, ::2] if interpolation == "cubic" else None
        channels.append(Channel(nodes[node], path, times, values, interpolation, tangents))
    document.source.claim(4 * size, f"clip {name!r}")
    return Motion(name, channels, max([0.0, *(float(times[-1]) for times in inputs.values() if len(times))]))


def _by_key(
    values: NDArray[Any], times: NDArray[Any], interpolation: Interpolation, name: str
) -> NDArray[Any]:
    """(keys, 1, width), or for a cubic curve (keys, 3, width): slope in, value, slope out."""
    rows = 3 if interpolation == "cubic" else 1
    if not values.size or values.size % (rows * len(times)):
        raise ModelError(
            f"clip {name!r}: {values.size} numbers do not make {len(times)} {interpolation} keys"
        )
    return values.reshape(len(times), rows, -1)


def _pointed_at(document: Document, target: Json) -> tuple[int | None, str]:
    found = _POINTER.fullmatch(extension(target, "KHR_animation_pointer").get("pointer", ""))
    if found and found[2] in _PATHS:
        return int(found[1]), found[2]
    document.source.warn("animation of materials, lights or cameras was skipped")
    return None, ""
