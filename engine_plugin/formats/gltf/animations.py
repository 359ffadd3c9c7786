"""glTF animations as channels. Files hold thousands of them, so the work on each is kept small."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.curves import WIDTHS, Channel, Curves, Interpolation, Path
from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.builder import Motion
from engine_plugin.formats.gltf.compression import MissingDecoderError
from engine_plugin.formats.gltf.document import Document, Json, extension, name_of, normalized
from engine_plugin.formats.gltf.pointers import Driven, Pointers
from engine_plugin.formats.visibility import switch_channel

INTERPOLATIONS: dict[str, Interpolation] = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}
_PATHS: dict[str, Path] = {
    "translation": "translation",
    "rotation": "rotation",
    "scale": "scale",
    "weights": "morph",
}
_POINTER = re.compile(r"/nodes/(\d+)/(translation|rotation|scale|weights)")


def read_animation(document: Document, index: int, pointers: Pointers) -> Motion:
    item = document.item("animations", index)
    name = name_of(item) or f"clip_{index}"
    try:
        return _read(document, item, name, pointers)
    except MissingDecoderError:
        raise
    except ModelError as error:
        raise ModelError(f"clip {name!r}: {error}") from None


def _read(document: Document, item: Json, name: str, pointers: Pointers) -> Motion:
    nodes, channels = pointers.nodes, list[Channel]()
    samplers = dict(enumerate(item.get("samplers") or ()))
    inputs: dict[int, Floats] = {}
    # Per path, the sampler of each of the file's nodes. Of two channels for one target, the later wins.
    keyed: dict[str, dict[int, Json]] = {kind: {} for kind in _PATHS}
    for channel in item.get("channels") or ():
        target = channel["target"]
        node, kind = target.get("node"), target["path"]
        pointer = extension(target, "KHR_animation_pointer").get("pointer", "") if kind == "pointer" else ""
        if found := _POINTER.fullmatch(pointer):
            node, kind, pointer = int(found[1]), found[2], ""
        if not pointer and (node is None or kind not in keyed):
            lost = "channels without a node" if kind in keyed else "channels with the path {}"
            document.source.warn(f"{lost} were left out", *[str(kind)] * (kind not in keyed))
            continue
        sampler = samplers.get(channel["sampler"])
        if sampler is None:
            raise ModelError(f"sampler index {channel['sampler']!r} is out of range")
        times = inputs.get(sampler["input"])
        if times is None:
            times = inputs[sampler["input"]] = document.array(sampler["input"]).reshape(-1)
        if pointer:
            channels += (
                _morph_channels(document, pointers.driven_by(pointer), times, sampler) if len(times) else ()
            )
        elif node not in nodes:
            document.item("nodes", node)
        elif len(times):
            keyed[kind][node] = sampler

    for node, sampler in keyed.pop("weights").items():
        driven = [(morph, column, 0.0) for column, morph in enumerate(pointers.morphs.get(node, []))]
        channels += _morph_channels(document, driven, inputs[sampler["input"]], sampler)
    curves = []
    for kind, by_node in keyed.items():
        groups: dict[object, dict[int, Json]] = defaultdict(dict)
        for node, sampler in by_node.items():
            if nodes[node] >= 0:
                groups[sampler.get("interpolation")][nodes[node]] = sampler
        curves += [_node_curves(document, _PATHS[kind], group, inputs) for group in groups.values()]
    duration = max([0.0, *(float(times[-1]) for times in inputs.values() if len(times))])
    return Motion(name, channels, duration, curves=curves)


def _interpolation(sampler: Json) -> tuple[Interpolation, int]:
    """With the rows of each key. A cubic one has three: slope in, value, slope out."""
    interpolation = INTERPOLATIONS.get(sampler.get("interpolation", "LINEAR"), "linear")
    return interpolation, 3 if interpolation == "cubic" else 1


def _node_curves(
    document: Document, path: Path, samplers: dict[int, Json], inputs: dict[int, Floats]
) -> Curves:
    """`samplers` share their interpolation, and go by the builder's nodes."""
    interpolation, rows = _interpolation(next(iter(samplers.values())))
    times = [inputs[sampler["input"]] for sampler in samplers.values()]
    outputs = document.float_bytes([s["output"] for s in samplers.values()], is_unit=path == "rotation")
    counts, key_size = list(map(len, times)), 4 * rows * WIDTHS[path]
    for count, output in zip(counts, outputs, strict=True):
        if len(output) != count * key_size:
            raise ModelError(f"{len(output) // 4} numbers do not make {count} {interpolation} {path} keys")
    document.source.claim(sum(counts) * (key_size + 8), "its keys")
    keys = np.frombuffer(b"".join(outputs), "<f4").reshape(-1, rows, WIDTHS[path])
    values, tangents = keys[:, rows // 2], keys[:, ::2] if rows > 1 else None
    return Curves(path, interpolation, list(samplers), counts, np.concatenate(times), values, tangents)


def _morph_channels(
    document: Document, morphs: Sequence[Driven], times: Floats, sampler: Json
) -> Iterator[Channel]:
    values = document.array(sampler["output"])
    document.source.claim(4 * values.size + (512 + 8 * len(times)) * len(morphs), "its keys")
    if not morphs:
        return
    interpolation, rows = _interpolation(sampler)
    if not values.size or values.size % (rows * len(times)):
        raise ModelError(f"{values.size} numbers do not make {len(times)} {interpolation} morph keys")
    columns = np.moveaxis(normalized(values).reshape(len(times), rows, -1), 2, 0)
    for morph, column, zero in morphs:
        for keys in columns[column : column + 1]:
            if zero is None:
                yield switch_channel(morph, times, keys[:, rows // 2])
            else:
                tangents = keys[:, ::2, None] if rows > 1 else None
                yield Channel(morph, "morph", times, keys[:, rows // 2] - zero, interpolation, tangents)
