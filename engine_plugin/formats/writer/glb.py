"""Puts a model's GLB together."""

import json
import struct
from collections.abc import Callable
from itertools import count
from pathlib import Path

import pygltflib

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.avatar import NO_AVATAR
from engine_plugin.assets.model import Model, declared_boxes
from engine_plugin.formats.gltf.baked import VERSION, tagged
from engine_plugin.formats.source import FilePath
from engine_plugin.formats.vrm.stored import avatar_text
from engine_plugin.formats.writer.binary_chunk import BinaryChunk
from engine_plugin.formats.writer.clips import ClipWriter
from engine_plugin.formats.writer.files import write_atomically
from engine_plugin.formats.writer.scene import SceneWriter


def save_model(
    model: Model, path: FilePath, tolerance: float, progress: Callable[[int, int], None] | None = None
) -> None:
    """`progress` is told how many parts and clips are done, and of how many."""
    target = check_target(path)
    write_atomically(target, glb_bytes(model, finite(tolerance, "tolerance", 0, 1), progress))


def check_target(path: FilePath) -> Path:
    target = Path(path)
    if target.suffix.lower() != ".glb":
        raise ValueError(f"{target}: a model is saved as GLB, so the name must end in .glb")
    if target.is_dir():
        raise IsADirectoryError(f"{target}: it is a folder")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{target}: there is no folder {target.parent}")
    return target


def glb_bytes(model: Model, tolerance: float, progress: Callable[[int, int], None] | None = None) -> bytes:
    steps = count(1)

    def step() -> None:
        if progress is not None:
            progress(next(steps), len(model.meshes) + len(model.clips))

    gltf = pygltflib.GLTF2(asset=pygltflib.Asset(generator="esper-rig"))
    buffer = BinaryChunk(gltf)
    scene = SceneWriter(model, gltf, buffer)
    scene.write(step)
    clips = ClipWriter(model, gltf, buffer, scene.morphs, tolerance)
    for index, clip in enumerate(model.clips):
        clips.write(index, clip)
        step()
    rig = model.rig
    gltf.extras = tagged(
        version=VERSION,
        bones=[rig.names[bone] for bone in rig.bones],
        roles=[{"role": role, "joint": joint} for role, joint in rig.declared_roles.items()],
        **({"anatomy": json.dumps(dict(rig.declared_anatomy))} if rig.declared_anatomy else {}),
        **({} if rig.avatar == NO_AVATAR else {"avatar": avatar_text(rig.avatar)}),
        morphs=[
            {"name": name, "joint": rig.names[joint], "weight": float(weight)}
            for name, joint, weight in rig.morphs
        ],
        collision_boxes=[box._asdict() for box in declared_boxes(model)],
        empty_clips=clips.empty,
    )
    buffer.finish()
    if gltf.bufferViews:
        return b"".join(gltf.save_to_bytes())
    # pygltflib always adds a buffer, and glTF forbids an empty one.
    gltf.buffers = []
    text = gltf.gltf_to_json(separators=(",", ":"), indent=None).encode()
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + bytes(text)
