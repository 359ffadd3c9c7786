"""The Mesh and Material blocks of a .x file, still left-handed."""

from collections.abc import Callable, Iterable

import numpy as np

from engine_plugin.assets.arrays import Floats, index_array
from engine_plugin.assets.colors import srgb_to_linear
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Material
from engine_plugin.formats.directx.blocks import Block, Numbers
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.images import TextureFiles
from engine_plugin.formats.polygon_mesh import PolygonMesh
from engine_plugin.formats.source import Source

# D3DDECLTYPE to its size in 32-bit words, and the D3DDECLUSAGE values that we read.
_DECLARED_SIZES = (1, 2, 3, 4, 1, 1, 1, 2, 1, 1, 2, 1, 2, 1, 1, 1, 2, 0)
_NORMAL, _TEXCOORD = 3, 5


def read_surface(
    block: Block, name: str, materials_of: Callable[[Block], Iterable[Material]], source: Source
) -> PolygonMesh:
    numbers = Numbers(block)
    surface = PolygonMesh(name, numbers.take(numbers.count(), 3), *numbers.faces())
    for child in block.children:
        if child.kind == "meshmateriallist":
            numbers = Numbers(child)
            numbers.count()
            if len(slots := numbers.integers(numbers.count())):  # the last one serves the remaining faces
                surface.slots = slots[np.minimum(np.arange(len(surface.sizes)), len(slots) - 1)]
            surface.materials = list(materials_of(child))
        elif child.kind == "fvfdata":
            source.warn("the FVF data of {} was left out", name)
        else:
            with optional_part(source, f"the {child.kind} of mesh {name!r}"):
                _read_layer(child, surface)
    return surface


def _read_layer(child: Block, surface: PolygonMesh) -> None:
    count, corners, name = len(surface.points), surface.corners, surface.name
    if child.kind == "meshnormals":
        numbers = Numbers(child)
        normals = numbers.take(numbers.count(), 3)
        indices, sizes = numbers.faces() if len(numbers.rest) else (corners, surface.sizes)
        if not np.array_equal(sizes, surface.sizes):
            raise ModelError("its faces are not the mesh's")
        if len(normals):
            surface.normals = normals[index_array(indices, (None,), f"normals of {name!r}", len(normals))]
    elif child.kind == "meshtexturecoords" and surface.uvs is None:
        numbers = Numbers(child)
        uvs = numbers.take(numbers.count(), 2)
        if 0 < len(uvs) < count:
            raise ModelError(f"mesh {name!r} has {count} vertices, but {len(uvs)} texture coordinates")
        surface.uvs = uvs[corners] if len(uvs) else None
    elif child.kind == "meshvertexcolors":
        numbers = Numbers(child)
        rows, colors = numbers.take(numbers.count(), 5), np.ones((count, 4))
        colors[index_array(rows[:, 0].astype(np.int64), (None,), f"colours of {name!r}", count)] = rows[:, 1:]
        surface.colors = srgb_to_linear(colors)[corners]
    elif child.kind == "decldata":
        declared = _declared(Numbers(child), count)
        if surface.normals is None and _NORMAL in declared:
            surface.normals = declared[_NORMAL][corners, :3]
        if surface.uvs is None and _TEXCOORD in declared:
            surface.uvs = declared[_TEXCOORD][corners, :2]


def _declared(numbers: Numbers, count: int) -> dict[int, Floats]:
    """Usage to per-vertex floats, from a Direct3D vertex declaration and its raw words."""
    elements = numbers.integers(4 * numbers.count()).reshape(-1, 4).tolist()
    words = numbers.integers(numbers.count()).astype(np.uint32).view(np.float32)
    sizes = [_DECLARED_SIZES[kind] for kind, *_ in elements]
    if not len(words) or len(words) != count * sum(sizes):
        return {}
    columns = np.split(words.reshape(count, -1), np.cumsum(sizes), axis=1)
    return {e[2]: column for e, column in zip(elements, columns, strict=False) if e[0] < 4 and e[3] == 0}


def read_material(block: Block, files: TextureFiles, source: Source) -> Material:
    if any(child.kind == "effectinstance" for child in block.children):
        source.warn("the effect of material {} was left out", block.name)
    numbers = Numbers(block).take(11)[:, 0]
    paths = {child.kind: child.strings[0] for child in block.children if any(child.strings[:1])}
    texture, normal = (
        files.get(paths[k]) if k in paths else None for k in ("texturefilename", "normalmapfilename")
    )
    color = srgb_to_linear(numbers[:4])
    if texture is not None and not color[:3].any():
        color[:3] = 1  # exporters leave black behind a texture
    return Material(
        name=block.name,
        color=tuple(color),
        texture=texture,
        normal_texture=normal,
        shininess=float(np.clip(numbers[4], 1, 512)),
        specular=tuple(srgb_to_linear(numbers[5:8]) * (numbers[4] > 0)),
        emissive=tuple(srgb_to_linear(numbers[8:11])),
        emissive_texture=texture if numbers[8:11].any() else None,  # Direct3D multiplies all light by it
        alpha_mode="blend" if 0 < color[3] < 1 else "opaque",
    )
