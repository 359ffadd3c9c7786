"""Reads OBJ with its MTL files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.colors import srgb_to_linear
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Material
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.images import TextureFiles
from engine_plugin.formats.polygon_mesh import PolygonMesh
from engine_plugin.formats.scenery.shared import add_surfaces, tidy_lines
from engine_plugin.formats.source import Source, UnreadableError
from engine_plugin.formats.text import parse_numbers

_MAP_OPTIONS = re.compile(r"^(-\w+( (on|off|[rgbmlz]|[-+.\d]++)(?= ))*+ )++")
_MAPS, _UNREAD_MAP = (
    ("map_kd", "map_ke", "norm"),
    re.compile(r"map_(?!kd$|ke$|d$|ka$)\w+|bump|disp|decal|refl"),
)
_LISTS = ("v", "vt", "vn")


@dataclass
class _Statements:
    lists: dict[str, list[str]] = field(default_factory=lambda: {key: [] for key in _LISTS})
    corners: list[str] = field(default_factory=list)
    # For each polygon: its corners, its object, its material, and the length of each list before it.
    polygons: list[tuple[int, ...]] = field(default_factory=list)
    objects: dict[str, int] = field(default_factory=dict)
    slots: dict[str, int] = field(default_factory=dict)
    libraries: list[str] = field(default_factory=list)


def read(data: bytes, builder: Builder) -> None:
    source = builder.source
    found = _statements(data, source)
    described, files = dict(_read_libraries(found.libraries, source)), TextureFiles(source)
    materials = [_material(slot, described.get(slot, {}), files) for slot in found.slots]
    if unread := [
        key for slot in found.slots for key in described.get(slot, ()) if _UNREAD_MAP.fullmatch(key)
    ]:
        source.warn("textures for {} were left out", *unread)
    surfaces = list(_surfaces(found, source)) if found.polygons else []
    for surface in surfaces:
        surface.materials = materials if described else []
    add_surfaces(surfaces, builder)


def _statements(data: bytes, source: Source) -> _Statements:
    found, name, material, has_objects = _Statements(), source.name, "", False
    lists, objects, slots = found.lists, found.objects, found.slots
    for line in tidy_lines(re.sub(rb"\\\r?\n", b" ", data)):
        key, _, rest = line.partition(" ")
        if key in lists:
            lists[key].append(rest.partition(" #")[0])
        elif key == "f" and len(corners := rest.partition("#")[0].split()) >= 3:
            found.corners += corners
            places = objects.setdefault(name, len(objects)), slots.setdefault(material, len(slots))
            found.polygons.append((len(corners), *places, *map(len, lists.values())))
        elif key == "o" or (key == "g" and not has_objects):
            name, has_objects = rest or name, key == "o"
        elif key == "usemtl":
            material = rest
        elif key == "mtllib":
            found.libraries.append(rest)
        elif key in ("f", "l", "p"):
            source.warn("its lines or points were skipped")
        elif key in ("curv", "surf"):
            source.warn("its free-form curves and surfaces were left out: export them as polygons")
    limits.check_limit(len(objects), limits.MAX_JOINTS, "objects")
    return found


def _rows(lines: list[str], least: int, what: str) -> Floats:
    """Shorter rows are filled with NaN, up to seven numbers."""
    counts = np.array([line.count(" ") + bool(line) for line in lines], int)
    if counts.min(initial=least) < least:
        raise ModelError(f"the file is truncated or corrupt: one of its {what} lacks a number")
    numbers, columns = parse_numbers(" ".join(lines).encode(), what), np.arange(min(counts.max(initial=3), 7))
    places = np.minimum((np.cumsum(counts) - counts)[:, None] + columns, len(numbers) - 1)
    return np.where(columns < counts[:, None], numbers[places], np.nan)


def _indices(found: _Statements, before: Ints) -> Ints:
    """(corners, 3), from 0, and -1 for none. A negative index counts back from the latest entry."""
    text = " ".join(corner + "/0" * (2 - corner.count("/")) for corner in found.corners) + " "
    numbers = parse_numbers(
        re.sub("/(?=[/ ])", "/0", text).replace("/", " ").encode(), "the corners of faces"
    )
    if len(numbers) != 3 * len(found.corners) or not (np.abs(numbers) < 2**31).all():
        raise ModelError("the file is corrupt: a corner of a face is not like 1/2/3")
    given = numbers.astype(np.int64).reshape(-1, 3)
    # One that counts back too far is as wrong as one beyond the end.
    return np.where(given < 0, np.where(given + before < 0, 2**31, given + before), given - 1)


def _surfaces(found: _Statements, source: Source) -> Iterator[PolygonMesh]:
    polygons = np.array(found.polygons)
    (sizes, objects, slots), vertices = polygons[:, :3].T, _rows(found.lists["v"], 3, "vertices")
    indices = _indices(found, np.repeat(polygons[:, 3:], sizes, axis=0))
    if indices[:, 0].min() < 0 or indices[:, 0].max() >= len(vertices):
        raise ModelError("a face's index is out of range")

    def layer(key: str, width: int, what: str) -> Floats | None:
        """For each corner. One without an index has zeros."""
        if found.lists[key] and (own := indices[:, _LISTS.index(key)]).max() >= 0:
            with optional_part(source, f"the list of {what}"):
                if own.max() >= len(found.lists[key]):
                    raise ModelError("a face's index is out of range")
                rows = _rows([line + " 0" * (key == "vt") for line in found.lists[key]], width, what)
                return np.pad(rows[:, :width], ((0, 1), (0, 0)))[own]
        return None

    uvs, normals = layer("vt", 2, "UVs"), layer("vn", 3, "normals")
    colors = np.nan_to_num(vertices[:, 3:], nan=1) if vertices.shape[1] >= 6 else None
    if colors is not None:
        colors = srgb_to_linear(colors / (255 if colors.max() > 1.001 else 1))
    corners = np.split(
        np.argsort(np.repeat(objects, sizes), kind="stable"),
        np.cumsum(np.bincount(objects, sizes)).astype(int),
    )
    faces = np.split(np.argsort(objects, kind="stable"), np.cumsum(np.bincount(objects)))
    for name, own, chosen in zip(found.objects, corners, faces, strict=False):
        used, inverse = np.unique(indices[own, 0], return_inverse=True)
        surface = PolygonMesh(name, vertices[used, :3], inverse, sizes[chosen], slots=slots[chosen])
        surface.normals = None if normals is None else normals[own]
        surface.uvs = None if uvs is None or indices[own, 1].max() < 0 else uvs[own] * (1, -1) + (0, 1)
        surface.colors = None if colors is None else colors[indices[own, 0]]
        yield surface


def _read_libraries(libraries: list[str], source: Source) -> Iterator[tuple[str, dict[str, str]]]:
    """Each material's name and statements."""
    listed = (name for line in libraries for name in re.split(r"(?i)(?<=\.mtl) ", line))
    for library in dict.fromkeys(listed):
        try:
            lines = tidy_lines(source.read_referred(library, search=True))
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
        for key in _MAPS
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
