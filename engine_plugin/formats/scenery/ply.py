"""Reads PLY, binary and text."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.colors import srgb_to_linear
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Material
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.images import TextureFiles
from engine_plugin.formats.polygon_mesh import PolygonMesh
from engine_plugin.formats.scenery.shared import add_surfaces, tidy_lines
from engine_plugin.formats.source import Source
from engine_plugin.formats.text import parse_numbers

_TYPES = {  # to numpy's codes
    name: code
    for names, codes in {
        "char uchar short ushort int uint float double": "bBhHiIfd",
        "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64": "bBhHiIqQefd",
    }.items()
    for name, code in zip(names.split(), codes, strict=True)
}
_TYPE = f"({'|'.join(_TYPES)})"
_STATEMENT = re.compile(rf"(?i:ply)|format \w+ \S+|element \S+ \d+|property (list {_TYPE} )?{_TYPE} \S+")
_UV_NAMES = "s t", "u v", "texture_u texture_v", "texture_s texture_t"
_TRUNCATED = "the file is truncated or corrupt: it ends within its elements"


class _Property(NamedTuple):
    name: str
    kind: np.dtype[Any]
    length: np.dtype[Any] | None  # That of the count of a list.


class _Column(NamedTuple):
    values: NDArray[Any]  # Of all rows, end to end.
    sizes: NDArray[Any]
    is_whole: bool  # Its type is an integer's.


def read(data: bytes, builder: Builder) -> None:
    end, source = re.search(rb"end_header[ \t]*(\r\n|\n|\r)", data), builder.source
    if end is None:
        raise ModelError("the file is truncated: it ends within the PLY header")
    header = "\n".join(tidy_lines(data[: end.start()]))
    elements = dict(_elements(re.sub(r"\n(comment|obj_info)\b.*", "", header), data[end.end() :], source))
    vertex, face = elements.pop("vertex", {}), elements.pop("face", {})
    if unread := [
        name for name, columns in elements.items() if any(len(one.sizes) for one in columns.values())
    ]:
        source.warn("its {} elements were left out", *unread)
    points, corners = _stacked(vertex, "x y z"), face.get("vertex_indices", face.get("vertex_index"))
    if points is None or corners is None:
        return add_surfaces([], builder)
    surface = PolygonMesh(source.name, points, corners.values.astype(np.int64), corners.sizes)
    normals, colors, tints = _stacked(vertex, "nx ny nz"), _colors(vertex), _colors(face)
    uvs = next((found for names in _UV_NAMES if (found := _stacked(vertex, names)) is not None), None)
    surface.normals, uvs, colors = (
        None if one is None else one[surface.corners] for one in (normals, uvs, colors)
    )
    if "texcoord" in face and np.array_equal(face["texcoord"].sizes, 2 * corners.sizes):
        uvs = face["texcoord"].values.reshape(-1, 2)
    surface.uvs = None if uvs is None else uvs * (1, -1) + (0, 1)
    surface.colors = (
        np.repeat(tints, corners.sizes, axis=0) if colors is None and tints is not None else colors
    )
    if image := re.search(r"(?im)^comment TextureFile (.+)", header):
        texture = TextureFiles(source).get(image[1])
        surface.materials = [Material(texture=texture)] if texture else []
    return add_surfaces([surface], builder)


def _stacked(columns: dict[str, _Column], names: str) -> Floats | None:
    is_there = columns.keys() >= set(names.split())
    return (
        np.column_stack([columns[name].values for name in names.split()]).astype(float) if is_there else None
    )


def _colors(columns: dict[str, _Column]) -> Floats | None:
    prefix = "" if "red" in columns else "diffuse_"
    colors = _stacked(columns, f"{prefix}red {prefix}green {prefix}blue" + " alpha" * ("alpha" in columns))
    return (
        None if colors is None else srgb_to_linear(colors / (255 if columns[f"{prefix}red"].is_whole else 1))
    )


def _elements(layout: str, body: bytes, source: Source) -> Iterator[tuple[str, dict[str, _Column]]]:
    """A text file is read as a binary one whose numbers are all doubles."""
    for line in layout.split("\n"):
        if not _STATEMENT.fullmatch(line):
            raise ModelError(f"its PLY header is corrupt: {line[:60]!r} was not expected")
    is_text, order, at = "format ascii" in layout, ">" if "big_endian" in layout else "<", 0
    if is_text:
        body = parse_numbers(body.rstrip(b"\0\x1a"), "its elements").tobytes()
    for element in layout.split("\nelement ")[1:]:
        (name, count), *lines = (line.split() for line in element.split("\n"))
        kinds = [
            [np.dtype(float if is_text else order + _TYPES[k]) for k in one[1:-1] if k != "list"]
            for one in lines
        ]
        properties = [
            _Property(one[-1], own[-1], own[0] if own[1:] else None)
            for one, own in zip(lines, kinds, strict=True)
        ]
        if int(count) > len(body) - at:
            raise ModelError(
                f"the file is truncated or corrupt: it lacks some of its {int(count):,} elements"
            )
        source.claim(16 * int(count) * len(properties), "the PLY data")
        (starts, sizes, at), columns = _places(body, at, int(count), properties), {}
        for one, words, start, size in zip(properties, lines, starts, sizes, strict=True):
            source.claim(24 * int(size.sum()), "the PLY data")
            places = np.repeat(start - one.kind.itemsize * (np.cumsum(size) - size), size)
            values = _at_every_byte(body, one.kind)[places + one.kind.itemsize * np.arange(len(places))]
            columns[one.name] = _Column(values, size, _TYPES[words[-2]] not in "efd")
        yield name, columns


def _at_every_byte(body: bytes, kind: np.dtype[Any]) -> NDArray[Any]:
    return np.ndarray(max(len(body) - kind.itemsize + 1, 0), kind, body, 0, (1,))


def _places(
    body: bytes, at: int, count: int, properties: list[_Property]
) -> tuple[NDArray[Any], NDArray[Any], int]:
    """For each property and row, where its values start and how many there are. Then the element's end."""
    lengths = [None if one.length is None else _at_every_byte(body, one.length) for one in properties]

    def row(at: int) -> list[int]:
        found: list[int] = []
        for one, length in zip(properties, lengths, strict=True):
            size = 1 if length is None else length[at] if at < len(length) else -1
            if not 0 <= size <= len(body):
                raise ModelError(_TRUNCATED)
            at += 0 if length is None else length.itemsize
            found += at, int(size)
            at += int(size) * one.kind.itemsize
        return [*found, at]

    table = np.zeros((0, 2 * len(properties) + 1), np.int64)
    if count:
        first = np.array(row(at))
        # Most files have lists of one length, but Blender mixes polygons.
        table = first + np.outer(np.arange(count), (first[-1] - at) * (np.arange(len(first)) % 2 == 0))
        if table[-1, -1] > len(body) or any(
            length is not None
            and (length[table[:, 2 * place] - length.itemsize] != first[2 * place + 1]).any()
            for place, length in enumerate(lengths)
        ):
            for index in range(1, count):
                table[index] = row(int(table[index - 1, -1]))
        at = int(table[-1, -1])
    if at > len(body):
        raise ModelError(_TRUNCATED)
    return table[:, :-1:2].T, table[:, 1::2].T, at
