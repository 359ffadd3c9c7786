"""What our own files keep in `extras`, because glTF cannot say it. docs/assets.md describes the fields."""

import json
import math
import zlib
from collections.abc import Iterable

import numpy as np

from engine_plugin.assets.arrays import Ints, index_array
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.mesh import ALWAYS, LEVEL_ERRORS, Levels, Mesh, checked_detail, with_levels
from engine_plugin.assets.model import CollisionBox
from engine_plugin.formats.builder import Builder, Motion
from engine_plugin.formats.gltf.document import Document, Json, extras

KEY = "esper_rig"
VERSION = 1  # goes up only when an older reader would get a file wrong


def ours(item: Json) -> Json:
    found: Json = extras(item).get(KEY) or {}
    return found


def tagged(**fields: object) -> Json:
    """The `extras` that hold these fields."""
    return {KEY: fields}


def is_baked(document: Document) -> bool:
    if not ours(document.json):
        return False
    version = ours(document.json).get("version")
    if type(version) is not int or version < 1:
        raise ModelError(f"its {KEY} extras have no valid version: {version!r}")
    if version > VERSION:
        raise ModelError(
            f"it was saved by a newer esper-rig, in format version {version}, and this one reads up to "
            f"version {VERSION}: upgrade with pip install --upgrade esper-rig"
        )
    return True


def restore_rig(document: Document, builder: Builder) -> None:
    """Joints go by name, so that a tool which reorders the nodes does no harm."""
    saved = ours(document.json)
    nodes = {node.name: index for index, node in enumerate(builder.nodes)}
    builder.bones = {nodes[name] for name in saved.get("bones", ()) if name in nodes}
    for entry in saved.get("roles", ()):
        if "joint" not in entry or entry["joint"] in nodes:
            builder.roles[entry["role"]] = nodes.get(entry.get("joint"))
    builder.anatomy = json.loads(saved.get("anatomy", "{}"))
    for entry in saved.get("morphs", ()):
        builder.add_morph(entry["name"], nodes.get(entry["joint"], 0), entry["weight"])
    builder.boxes = [
        CollisionBox(box["center"], box["half_extents"], box["rotation"], str(box.get("name", "")))
        for box in saved.get("collision_boxes", ())
    ]


def part_fields(mesh: Mesh) -> Json:
    """Those that differ from the usual. JSON has no infinity."""
    detail = [height if height < math.inf else None for height in mesh.detail] * (mesh.detail != ALWAYS)
    fields = {"hidden": mesh.hidden, "dual_quaternion": mesh.dual_quaternion, "detail": detail}
    return {name: value for name, value in fields.items() if value}


def restored_part(mesh: Mesh, saved: Json) -> Mesh:
    near, far = (math.inf if height is None else height for height in saved.get("detail", ALWAYS))
    flags = {name: bool(saved.get(name)) for name in ("hidden", "dual_quaternion")}
    return replaced(mesh, detail=checked_detail((near, far)), **flags)


def levels_checksum(triangles: Iterable[Ints]) -> int:
    """Of a part's own triangles and its levels'. Another tool may have renumbered accessors or vertices."""
    return zlib.crc32(b"".join(np.asarray(one, "<u4").tobytes() for one in triangles))


def restored_levels(document: Document, mesh: Mesh, saved: Json) -> Mesh:
    """Levels that no longer fit are worked out again when it is drawn, so nothing is lost."""
    try:
        levels = tuple(
            index_array(
                np.zeros((0, 3), int) if index < 0 else document.array(index).reshape(-1, 3),
                (None, 3),
                "a level",
                len(mesh.positions),
            )
            for index in saved["accessors"][: len(LEVEL_ERRORS)]
        )
        fits = (
            len(levels) == len(LEVEL_ERRORS) and levels_checksum([mesh.triangles, *levels]) == saved["crc32"]
        )
        return with_levels(mesh, Levels(int(saved["whole"]), levels)) if fits else mesh
    except (ValueError, LookupError, TypeError):
        return mesh


def restored_motions(document: Document, motions: list[Motion]) -> list[Motion]:
    """All clips in their order: the file's animations with their markers, and the clips that have none."""
    entries = [ours(item) for item in document.all("animations")]
    pairs = [*zip(entries, motions, strict=True)]
    pairs += [
        (entry, Motion(entry.get("name", ""), [])) for entry in ours(document.json).get("empty_clips", ())
    ]
    restored = []
    for entry, motion in sorted(pairs, key=lambda pair: pair[0].get("index", len(pairs))):
        keyed = set(entry.get("keyed_morphs", ()))
        channels = [c for c in motion.channels if c.path != "morph" or c.target in keyed or not entry]
        channels += [
            Channel(c["morph"], "morph", c["times"], c["values"]) for c in entry.get("morph_keys", ())
        ]
        markers = [(marker.get("name", ""), marker["time"]) for marker in entry.get("markers", ())]
        duration = entry.get("duration", motion.duration)
        rate = entry.get("frame_rate")
        restored.append(Motion(motion.name, channels, duration, rate, markers, motion.curves))
    return restored
