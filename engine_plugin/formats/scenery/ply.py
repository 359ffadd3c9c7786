"""Reads PLY, binary and text."""

import re

import numpy as np
from trimesh.exchange.ply import load_ply

from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import srgb_to_linear
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.images import TextureFiles
from engine_plugin.formats.scenery.shared import add_surfaces, parse, tidy_lines
from engine_plugin.formats.surface import Surface


def read(data: bytes, builder: Builder) -> None:
    end = re.search(rb"end_header[ \t]*(\r\n|\n|\r)", data)
    if end is None:
        raise ModelError("the file is truncated: it ends within the PLY header")
    header, body = "\n".join(tidy_lines(data[: end.start()])), data[end.end() :]
    counts = [int(count) for count in re.findall(r"(?m)^element \S+ (\S+)", header)]
    room = len(body)
    if "format ascii" in header:
        rows = tidy_lines(body)
        body, room = "\n".join([*rows, ""]).encode(), len(rows)
    if min(counts, default=-1) < 0 or sum(counts) > room:
        raise ModelError(f"the file is truncated or corrupt: it lacks some of its {sum(counts):,} elements")
    layout = re.sub(r"\n(comment|obj_info)\b.*", "", header)
    part = parse(load_ply, f"{layout}\nend_header\n".encode() + body, skip_materials=True)

    faces = np.asarray(part.get("faces", np.zeros((0, 3), np.intp)))
    sizes = np.full(len(faces), faces.shape[1])
    surface = Surface(builder.source.name, part.get("vertices", np.zeros((0, 3))), faces.ravel(), sizes)
    # trimesh splits vertices at UV seams, and then their normals and colours no longer line up.
    normals, colors = (part.get(key) for key in ("vertex_normals", "vertex_colors"))
    if normals is not None and len(normals) == len(surface.points):
        surface.normals = normals[surface.corners]
    if (uvs := getattr(part.get("visual"), "uv", None)) is not None:
        surface.uvs = uvs[surface.corners] * (1, -1) + (0, 1)
    if colors is not None and len(colors) == len(surface.points):
        colors = colors[surface.corners]
    elif (colors := part.get("face_colors")) is not None:
        colors = np.repeat(colors, sizes, axis=0) if len(colors) == len(sizes) else None
    if colors is not None:
        surface.colors = srgb_to_linear(colors if colors.dtype.kind == "f" else colors / 255)
    if image := re.search(r"(?im)^comment TextureFile (.+)", header):
        texture = TextureFiles(builder.source).get(image[1])
        surface.materials = [Material(texture=texture)] if texture else []
    add_surfaces([surface], builder)
