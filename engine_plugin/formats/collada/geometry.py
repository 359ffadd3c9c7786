"""Collada's meshes, with their skins and morph targets."""

from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints, float_array, index_array
from engine_plugin.assets.colors import srgb_to_linear
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Material
from engine_plugin.formats.collada.document import Document, inputs_of, integers, numbers
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.polygon_mesh import PolygonMesh

_FACES = "triangles", "polylist", "polygons", "tristrips", "trifans"
_LAYERS = {"NORMAL": 3, "TEXCOORD": 2, "COLOR": 4}  # The width of each.


def positions_of(document: Document, geometry: Element) -> Floats:
    return document.array(inputs_of(geometry.find("mesh/vertices"))["POSITION"])[:, :3]


def read_surface(
    document: Document, geometry: Element, name: str, material: Callable[[str], Material]
) -> PolygonMesh:
    """`material` gives the one for a symbol."""
    source, groups = document.source, [one for one in geometry.iterfind("mesh/*") if one.tag in _FACES]
    if any(one.tag in ("lines", "linestrips") for one in geometry.iterfind("mesh/*")):
        source.warn(f"mesh {name!r}: its lines or points were skipped")
    if geometry.find("mesh/polygons/ph") is not None:
        source.warn("the holes in the polygons of {} were left out", name)
    faces = [_faces(group) for group in groups]
    source.claim(1024 * len(groups) + sum(80 * len(rows) for rows, _ in faces), f"mesh {name!r}")

    def column(group: Element, rows: Ints, semantic: str) -> Ints:
        return rows[:, int(inputs_of(group)[semantic].get("offset", 0))]

    def layer(semantic: str) -> Iterator[Floats]:
        """For each corner. It may go with the vertices, and a group of faces may lack it."""
        shared = inputs_of(geometry.find("mesh/vertices")).get(semantic)
        for group, (rows, _) in zip(groups, faces, strict=True):
            own, filled = (
                inputs_of(group).get(semantic),
                np.full((len(rows), _LAYERS[semantic]), 1.0 * (semantic == "COLOR")),
            )
            if (holder := shared if own is None else own) is not None:
                values = document.array(holder)[:, : _LAYERS[semantic]]
                indices = column(group, rows, "VERTEX" if own is None else semantic)
                filled[:, : values.shape[1]] = values[
                    index_array(indices, (None,), "its indices", len(values))
                ]
            yield filled

    none = np.zeros(0, np.int64)
    corners = np.concatenate(
        [none, *(column(g, rows, "VERTEX") for g, (rows, _) in zip(groups, faces, strict=True))]
    )
    surface = PolygonMesh(
        name, positions_of(document, geometry), corners, np.concatenate([none, *(s for _, s in faces)])
    )
    layers = {}
    for semantic in (
        {one.get("semantic", "") for one in geometry.iter("input")} & _LAYERS.keys() if groups else ()
    ):
        with optional_part(source, f"the {semantic} of mesh {name!r}"):
            layers[semantic] = np.concatenate(list(layer(semantic)))
    surface.normals = layers.get("NORMAL")
    surface.uvs = layers["TEXCOORD"] * (1, -1) + (0, 1) if "TEXCOORD" in layers else None
    surface.colors = srgb_to_linear(layers["COLOR"]) if "COLOR" in layers else None
    if any(group.get("material") for group in groups):
        surface.materials = [material(group.get("material", "")) for group in groups]
        surface.slots = np.repeat(np.arange(len(groups)), [len(sizes) for _, sizes in faces])
    return surface


def _faces(group: Element) -> tuple[Ints, Ints]:
    """A row of indices for each corner, and the corners of each polygon."""
    width = 1 + max((int(one.get("offset", 0)) for one in group.iterfind("input")), default=0)
    runs = [integers(one) for one in group.iter("p")]
    if width < 1 or any(len(run) % width for run in runs):
        raise ModelError(f"the indices of a <{group.tag}> do not make whole corners")
    rows, lengths = (
        np.concatenate([integers(), *runs]).reshape(-1, width),
        np.array([len(r) // width for r in runs], int),
    )
    if group.tag in ("tristrips", "trifans"):
        counts = np.maximum(lengths - 2, 0)
        at, first = (
            np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts),
            np.repeat(np.cumsum(lengths) - lengths, counts),
        )
        order = (
            (at, at + 1 + at % 2, at + 2 - at % 2) if group.tag == "tristrips" else (0 * at, at + 1, at + 2)
        )
        return rows[(np.stack(order, axis=1) + first[:, None]).ravel()], np.full(len(at), 3)
    sizes = {"triangles": np.full(len(rows) // 3, 3), "polygons": lengths}.get(
        group.tag, integers(group.find("vcount"))
    )
    if sizes.min(initial=0) < 0 or sizes.sum() != len(rows):
        raise ModelError(f"a <{group.tag}> has {len(rows):,} corners, and its faces need {sizes.sum():,}")
    return rows, sizes


def bind_skin(
    document: Document, skin: Element, surface: PolygonMesh, joint_of: Callable[[str], int], node: int
) -> list[int]:
    """Returns the joints."""
    listed, table = inputs_of(skin.find("joints")), skin.findall("vertex_weights")[0]
    joints = [joint_of(name) for name in document.array(listed["JOINT"]).ravel()]
    shape = numbers(skin.find("bind_shape_matrix"))
    if len(shape):
        surface.transform(float_array(shape, (16,), "a bind_shape_matrix", np.float64).reshape(4, 4))
    binds = document.array(listed["INV_BIND_MATRIX"]).reshape(-1, 4, 4)
    if len(binds) < len(joints):
        raise ModelError(
            f"the skin of mesh {surface.name!r} has {len(joints)} joints and {len(binds)} matrices"
        )
    inputs, counts, rows = inputs_of(table), integers(table.find("vcount")), integers(table.find("v"))
    width = 1 + max(int(one.get("offset", 0)) for one in inputs.values())
    if counts.min(initial=0) < 0 or counts.sum() * width != len(rows):
        raise ModelError(f"the weights of mesh {surface.name!r} are corrupt: their counts do not fit")
    slots, places = (rows[int(inputs[key].get("offset", 0)) :: width] for key in ("JOINT", "WEIGHT"))
    weights = document.array(inputs["WEIGHT"]).ravel()
    weights = weights[index_array(places, (None,), "indices of weights", len(weights))]
    slots = index_array(slots, (None,), "joints of weights", len(joints), -1)  # -1 is the bind shape itself.
    points, order = np.repeat(np.arange(len(counts)), counts), np.argsort(slots, kind="stable")
    own = np.split(order, np.searchsorted(slots[order], np.arange(len(joints))))[1:]
    if joints:
        surface.bind(joints, list(binds[: len(joints)]), [(points[one], weights[one]) for one in own], node)
    return joints
