"""Model files of any size. Size 10 holds ten times the vertices or keys of size 1."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine_plugin import load_model
from engine_plugin.formats.writer.glb import glb_bytes

_fbx = importlib.import_module("tests.support.fbx_files")  # the tests' FBX writer, which has no types


def _grid(rows: int, columns: int = 100) -> tuple[NDArray[Any], NDArray[Any]]:
    """Points and quads of a wavy sheet."""
    y, x = np.divmod(np.arange((rows + 1) * (columns + 1)), columns + 1)
    corners = np.flatnonzero((x < columns) & (y < rows))
    quads = corners[:, None] + np.array([0, 1, columns + 2, columns + 1])
    return np.stack([x, y, np.sin(x * y)], axis=1), quads


def _fbx_mesh(size: int) -> Any:
    points, quads = _grid(50 * size)
    file = _fbx.Fbx()
    layers = (
        _fbx.layer("Normal", "Normals", points[quads], "ByPolygonVertex"),
        _fbx.layer("UV", "UV", points[:, :2], "ByVertice"),
    )
    geometry = file.mesh(file.node("body"), points, quads.tolist(), *layers)
    bands = np.array_split(np.arange(len(points)), 50)
    file.skin(
        geometry, *((file.node(f"j{n}"), band, np.ones(len(band)), (0, 0, 0)) for n, band in enumerate(bands))
    )
    return file


def _fbx_clip(size: int) -> Any:
    file, joint, times = _fbx.Fbx(), 0, np.arange(60 * size) / 30
    take = file.take(stop=times[-1])
    for n in range(50):
        joint = file.node(f"j{n}", joint, Lcl_Translation=(0, 0.1, 0))
        waves = {axis: 30 * np.sin(times * rate + n) for rate, axis in enumerate("XYZ", 1)}
        curves = {
            axis: _fbx.curve(dict(zip(times, wave, strict=True)), _fbx.CUBIC_AUTO)
            for axis, wave in waves.items()
        }
        file.animate(take, joint, "Lcl Rotation", **curves)
    return file


def _x_mesh(size: int) -> bytes:
    points, quads = _grid(50 * size)
    vertices = ",\n".join("{};{};{:.6f};".format(*point) for point in points.tolist())
    faces = ",\n".join("4;{},{},{},{};".format(*quad) for quad in quads.tolist())
    return f"xof 0303txt 0032 Mesh {{ {len(points)}; {vertices}; {len(quads)}; {faces}; }}".encode()


def _bvh_clip(size: int) -> bytes:
    joint = "JOINT j{} {{ OFFSET 0 1 0 CHANNELS 3 Zrotation Xrotation Yrotation\n"
    joints = "".join(map(joint.format, range(50))).replace("JOINT", "ROOT", 1) + "}" * 50
    rows = (" ".join(["12.3456"] * 150) + "\n") * 1000 * size
    return f"HIERARCHY\n{joints}\nMOTION\nFrames: {1000 * size}\nFrame Time: 0.01\n{rows}".encode()


SIZED_FILES: dict[str, Callable[[int], bytes]] = {
    "binary FBX mesh": lambda size: _fbx_mesh(size).binary(),
    "ASCII FBX mesh": lambda size: _fbx_mesh(size).ascii(),
    "binary FBX clip": lambda size: _fbx_clip(size).binary(),
    "text .x mesh": _x_mesh,
    "BVH clip": _bvh_clip,
    "GLB mesh": lambda size: glb_bytes(load_model(_fbx_mesh(size).binary()), 0),
}
