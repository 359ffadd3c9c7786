"""Reads OBJ with its MTL files.

trimesh is given plain triangles only. Left to itself it misplaces relative indices, fills in the hollows of
concave polygons and merges the names of objects and materials.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from trimesh.exchange.obj import load_obj

from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import srgb_to_linear
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.images import TextureFiles
from engine_plugin.formats.polygon_mesh import PolygonMesh
from engine_plugin.formats.scenery.shared import add_surfaces, parse, tidy_lines
from engine_plugin.formats.source import Source, UnreadableError

_MAP_OPTIONS = re.compile(r"^(-\w+( (on|off|[rgbmlz]|[-+.\d]++)(?= ))*+ )++")
_LISTS = ("v", "vt", "vn")


@dataclass
class _Faces:
    """The polygons that are written in one way, such as `v//vn`."""

    fans: list[str] = field(default_factory=list)
    polygons: list[tuple[int, int, int]] = field(default_factory=list)  # corners, object and material


def read(data: bytes, builder: Builder) -> None:
    lists: dict[str, list[str]] = {key: [] for key in _LISTS}
    by_form: dict[tuple[bool, ...], _Faces] = defaultdict(_Faces)
    objects: dict[str, int] = {}
    slots: dict[str, int] = {}
    libraries: list[str] = []
    name, material, has_objects = builder.source.name, "", False
    for line in tidy_lines(re.sub(rb"\\\r?\n", b" ", data)):
        key, _, rest = line.partition(" ")
        if key in lists:
            lists[key].append(line.partition(" #")[0])
        elif key == "f" and len(corners := rest.partition("#")[0].split()) >= 3:
            if "-" in rest:
                corners = [_absolute(corner, lists) for corner in corners]
            faces = by_form[tuple(map(bool, corners[0].split("/")))]
            faces.fans += [f"f {corners[0]} {b} {c}" for b, c in pairwise(corners[1:])]
            places = objects.setdefault(name, len(objects)), slots.setdefault(material, len(slots))
            faces.polygons.append((len(corners), *places))
        elif key == "o" or (key == "g" and not has_objects):
            name, has_objects = rest or name, key == "o"
        elif key == "usemtl":
            material = rest
        elif key == "mtllib":
            libraries.append(rest)
        elif key in ("f", "l", "p"):
            builder.source.warn("its lines or points were skipped")
    described = dict(_read_libraries(libraries, builder.source))
    files = TextureFiles(builder.source)
    materials = [_material(slot, described.get(slot, {}), files) for slot in slots]
    surfaces = [s for form, faces in by_form.items() for s in _surfaces(lists, form, faces, list(objects))]
    for surface in surfaces:
        surface.materials = materials if described else []
    add_surfaces(surfaces, builder)


def _absolute(corner: str, lists: dict[str, list[str]]) -> str:
    """A negative index counts back from the latest entry."""
    indices = corner.split("/")
    for place, (index, key) in enumerate(zip(indices, _LISTS, strict=False)):
        if index.startswith("-"):
            if -int(index) > len(lists[key]):
                raise ModelError(f"a face's index {index} is out of range")
            indices[place] = str(len(lists[key]) + 1 + int(index))
    return "/".join(indices)


def _surfaces(
    lists: dict[str, list[str]], form: tuple[bool, ...], faces: _Faces, names: list[str]
) -> Iterator[PolygonMesh]:
    text = "\n".join([*(line for key in _LISTS for line in lists[key]), *faces.fans])
    sizes, objects, slots = np.array(faces.polygons).T
    part: Any = next(
        iter(parse(load_obj, text.encode(), skip_materials=True).get("geometry", {}).values()), {}
    )
    uvs, normals, colors = (
        getattr(part.get("visual"), "uv", None),
        part.get("vertex_normals"),
        part.get("vertex_colors"),
    )
    wanted = zip((part.get("vertices"), uvs, normals), form, _LISTS, strict=False)
    if any(is_used and lists[key] and found is None for found, is_used, key in wanted):
        raise ModelError("a face's index is out of range")
    if np.shape(part.get("faces")) != (len(faces.fans), 3):
        raise ModelError("the file is truncated or corrupt: its faces and vertices do not fit together")
    # Back from fans to polygons: all of the first triangle, and the last corner of each other one.
    is_corner = np.tile([False, False, True], (len(faces.fans), 1))
    is_corner[np.cumsum(sizes - 2) - (sizes - 2)] = True
    by_object = np.argsort(np.repeat(objects, sizes), kind="stable")
    corners = np.split(
        part["faces"][is_corner][by_object], np.cumsum(np.bincount(objects, sizes)).astype(int)
    )
    polygons = np.split(np.argsort(objects, kind="stable"), np.cumsum(np.bincount(objects)))
    for name, own, chosen in zip(names, corners, polygons, strict=False):
        if len(own):
            points, inverse = np.unique(part["vertices"][own], axis=0, return_inverse=True)
            surface = PolygonMesh(name, points, inverse.ravel(), sizes[chosen], slots=slots[chosen])
            surface.normals = None if normals is None else normals[own]
            surface.uvs = None if uvs is None else uvs[own] * (1, -1) + (0, 1)
            surface.colors = None if colors is None else srgb_to_linear(colors[own])
            yield surface


def _read_libraries(libraries: list[str], source: Source) -> Iterator[tuple[str, dict[str, str]]]:
    """Each material's name and statements."""
    listed = (name for line in libraries for name in re.split(r"(?i)(?<=\.mtl) ", line))
    for library in dict.fromkeys(listed):
        try:
            lines = tidy_lines(source.read_referred(library, search=True).removeprefix(b"\xef\xbb\xbf"))
        except UnreadableError as error:
            source.warn(f"plain colours stand in for its materials: {error}")
            continue
        statements: dict[str, str] = {}
        for key, _, rest in (line.partition(" ") for line in lines):
            if key == "newmtl":
                statements = {}
                yield rest, statements
            statements[key.lower()] = rest


def _material(name: str, statements: dict[str, str], files: TextureFiles) -> Material:
    def numbers(key: str, default: float) -> tuple[float, ...]:
        found = re.findall(
            r"(?<!\S)[-+]?\d*\.?\d+(?:e[-+]?\d+)?(?!\S)", statements.get(key, "").partition("#")[0]
        )
        return tuple(map(float, found[:3] if len(found) >= 3 else (found[:1] or [default]) * 3))

    texture, emissive, normal = (
        files.get(_MAP_OPTIONS.sub("", statements[key]).strip('"')) if statements.get(key) else None
        for key in ("map_kd", "map_ke", "norm")
    )
    opacity = numbers("d", 1 - numbers("tr", 0)[0])[0] or 1.0
    shininess = float(np.clip(numbers("ns", 16)[0], 1, 512))
    return Material(
        name=name,
        color=(*((1, 1, 1) if texture else numbers("kd", 0.8)), opacity),
        texture=texture,
        specular=tuple(min(value, shininess / 100) for value in numbers("ks", 0)),
        shininess=shininess,
        emissive=(1, 1, 1) if emissive else numbers("ke", 0),
        emissive_texture=emissive,
        normal_texture=normal,
        alpha_mode="mask" if texture and "map_d" in statements else "blend" if opacity < 1 else "opaque",
    )
