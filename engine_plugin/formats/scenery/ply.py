"""Reads PLY, binary and text."""

import re
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from trimesh.exchange.ply import load_ply

from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import srgb_to_linear
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.images import TextureFiles
from engine_plugin.formats.polygon_mesh import PolygonMesh
from engine_plugin.formats.scenery.shared import add_surfaces, parse, tidy_lines

_TYPES = {  # to the codes of `struct`
    name: code
    for names, codes in {
        "char uchar short ushort int uint float double": "bBhHiIfd",
        "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64": "bBhHiIqQefd",
    }.items()
    for name, code in zip(names.split(), codes, strict=True)
}
_TYPE = f"({'|'.join(_TYPES)})"
_STATEMENT = re.compile(rf"(?i:ply)|format \w+ \S+|element \S+ \d+|property (list {_TYPE} )?{_TYPE} \S+")


def read(data: bytes, builder: Builder) -> None:
    end = re.search(rb"end_header[ \t]*(\r\n|\n|\r)", data)
    if end is None:
        raise ModelError("the file is truncated: it ends within the PLY header")
    header, body = "\n".join(tidy_lines(data[: end.start()])), data[end.end() :]
    layout = re.sub(r"\n(comment|obj_info)\b.*", "", header)
    for line in layout.split("\n"):
        if not _STATEMENT.fullmatch(line):
            raise ModelError(f"its PLY header is corrupt: {line[:60]!r} was not expected")
    counts = [int(count) for count in re.findall(r"(?m)^element \S+ (\S+)", header)]
    room = len(body)
    if "format ascii" in header:
        rows = tidy_lines(body)
        body, room = "\n".join([*rows, ""]).encode(), len(rows)
    if not counts or sum(counts) > room:
        raise ModelError(f"the file is truncated or corrupt: it lacks some of its {sum(counts):,} elements")
    if "format ascii" not in header and not _has_even_lists(layout, body):
        # trimesh takes all lists of a binary file to be as long as the first, but Blender mixes polygons.
        builder.source.claim(32 * len(body), "the PLY data")
        layout, body = re.sub(r"format binary\w+", "format ascii", layout), _as_text(layout, body)
    part = parse(load_ply, f"{layout}\nend_header\n".encode() + body, skip_materials=True)

    faces = np.asarray(part.get("faces", np.zeros((0, 3), np.intp)))
    sizes = np.full(len(faces), faces.shape[1])
    surface = PolygonMesh(builder.source.name, part.get("vertices", np.zeros((0, 3))), faces.ravel(), sizes)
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


def _elements(layout: str) -> Iterator[tuple[int, list[list[str]]]]:
    """Each element's count and its properties' `struct` codes. A list has two: its length's, its items'."""
    order = ">" if "big_endian" in layout else "<"
    for element in layout.split("\nelement ")[1:]:
        head, *lines = (line.split() for line in element.split("\n"))
        yield (
            int(head[1]),
            [[order + _TYPES[kind] for kind in words[1:-1] if kind != "list"] for words in lines],
        )


def _take(body: bytes, at: int, code: str, count: int = 1) -> tuple[tuple[Any, ...], int]:
    """Some numbers, and where they end."""
    end = at + count * struct.calcsize(code)
    if not at <= end <= len(body):
        raise ModelError("the file is truncated or corrupt: it ends within its elements")
    return struct.unpack_from(f"{code[0]}{count}{code[1]}", body, at), end


def _has_even_lists(layout: str, body: bytes) -> bool:
    """Whether each list of a binary file is as long in every row as in the first."""
    at = 0
    for count, properties in _elements(layout):
        start, lengths = at, []
        for code, *items in properties if count else ():
            (length,), end = _take(body, at, code)
            if items:
                lengths.append((at, code, length))
                end = _take(body, end, items[0], length)[1]
            at = end
        size = at - start
        at = start + count * size
        if at > len(body) or any(
            (np.ndarray(count, code, body, first, (size,)) != length).any() for first, code, length in lengths
        ):
            return False
    return True


def _as_text(layout: str, body: bytes) -> bytes:
    """The rows of a binary file as a text one has them."""
    at, rows = 0, []
    for count, properties in _elements(layout):
        for _ in range(count):
            row: list[Any] = []
            for code, *items in properties:
                numbers, at = _take(body, at, code)
                row += numbers
                if items:
                    numbers, at = _take(body, at, items[0], numbers[0])
                    row += numbers
            rows.append(" ".join(map(str, row)))
    return "\n".join([*rows, ""]).encode()
