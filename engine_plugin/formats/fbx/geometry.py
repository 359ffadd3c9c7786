"""FBX geometry with its layers and its skin."""

from collections.abc import Sequence

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints, float_array, index_array
from engine_plugin.assets.colors import srgb_to_linear
from engine_plugin.assets.material import Material
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.fbx.nodes import Nodes
from engine_plugin.formats.fbx.objects import Object
from engine_plugin.formats.fbx.records import Record
from engine_plugin.formats.polygon_mesh import PolygonMesh
from engine_plugin.formats.source import Source


def read_surface(
    name: str, record: Record, materials: Sequence[Material], uv_set: str, source: Source
) -> PolygonMesh:
    indices = record.integers(b"PolygonVertexIndex")
    is_last = indices < 0  # a polygon's last index is stored inverted
    is_last[-1:] = True
    sizes = np.diff(np.flatnonzero(is_last), prepend=-1)
    surface = PolygonMesh(
        name, record.floats(b"Vertices", 3), np.where(indices < 0, ~indices, indices), sizes
    )

    def layer(kind: bytes, data: bytes, index: bytes, width: int, named: str = "") -> Floats | None:
        with optional_part(source, f"the layer {data.decode()} of mesh {name!r}"):
            return read_layer(kind, data, index, width, named)
        return None

    def read_layer(kind: bytes, data: bytes, index: bytes, width: int, named: str) -> Floats | None:
        elements = sorted(
            record.all(kind), key=lambda element: element.text(b"Name") != named if named else 0
        )
        values = elements[0].floats(data, width) if elements else np.zeros(0)
        if not len(values):
            return None
        rows = _rows(elements[0], index, len(values), surface)
        if rows is None:
            source.warn(f"mesh {name!r}: its {data.decode()} do not fit its faces and were left out")
            return None
        rows = index_array(
            np.maximum(rows, -1), (None,), f"{data.decode()} of mesh {name!r}", len(values), -1
        )
        return np.concatenate([values, np.full((1, width), float(width == 4))])[
            rows
        ]  # -1 is an unmapped corner

    surface.normals = layer(b"LayerElementNormal", b"Normals", b"NormalsIndex", 3)
    uvs = layer(b"LayerElementUV", b"UV", b"UVIndex", 2, uv_set)
    surface.uvs = None if uvs is None else uvs * (1, -1) + (0, 1)
    colors = layer(b"LayerElementColor", b"Colors", b"ColorIndex", 4)
    # A set that nobody painted is black.
    surface.colors = None if colors is None or not colors[:, :3].any() else srgb_to_linear(colors)
    surface.materials = materials
    assignment = record.child(b"LayerElementMaterial")
    slots = assignment.integers(b"Materials")
    if len(slots):
        is_shared = assignment.text(b"MappingInformationType") == "AllSame"
        surface.slots = slots[np.minimum(np.arange(len(sizes)), 0 if is_shared else len(slots) - 1)]
    return surface


def _rows(element: Record, index_name: bytes, count: int, surface: PolygonMesh) -> Ints | None:
    """For each corner, its row among the element's `count` values."""
    mapping = element.text(b"MappingInformationType")
    indices = element.integers(index_name)
    if not len(indices) or element.text(b"ReferenceInformationType") == "Direct":
        indices = np.arange(count)
    corners = len(surface.corners)
    places: Ints
    if mapping == "ByPolygonVertex" or (mapping == "ByPolygon" and len(indices) == corners):
        places = np.arange(corners)
    elif mapping in ("ByVertex", "ByVertice", "ByControlPoint"):
        places = surface.corners
    elif mapping == "ByPolygon":
        places = np.repeat(np.arange(len(surface.sizes)), surface.sizes)
    elif mapping == "AllSame":
        places = np.zeros(corners, np.intp)
    else:
        return None
    return indices[places] if places.max(initial=-1) < len(indices) else None


def add_skin(
    geometry: Object, surface: PolygonMesh, node: int, nodes: Nodes, rest: Floats, source: Source
) -> list[int]:
    """Binds the surface, and returns the joints. `rest` holds the model-space matrix of every node."""
    for deformer in geometry.sources(b"Deformer", b"Skin"):
        joints, inverse_binds, influences = [], [], []
        for cluster in dict.fromkeys(deformer.sources(b"Deformer", b"Cluster")):
            for bone in cluster.sources(b"Model")[:1]:
                joints.append(nodes.indices[bone])
                inverse_binds.append(_inverse_bind(cluster.record, rest[joints[-1]], rest[node]))
                points, weights = cluster.record.integers(b"Indexes"), cluster.record.floats(b"Weights")
                influences.append((points, weights if len(weights) else np.ones(len(points))))
        if joints:
            surface.bind(joints, inverse_binds, influences, node)
            kind, shares = deformer.record.text(b"SkinningType"), deformer.record.floats(b"BlendWeights")
            share = (
                float(shares.sum()) / max(len(surface.points), 1)
                if kind == "Blend"
                else kind == "DualQuaternion"
            )
            surface.dual_quaternion = share > 0.5
            if 0.001 < share < 0.999:
                source.warn(
                    "a blend of linear and dual-quaternion skinning became the stronger of the two, in {}",
                    surface.name,
                )
            return joints
    return []


def _inverse_bind(cluster: Record, joint_at_rest: Floats, mesh_at_rest: Floats) -> Floats:
    """A cluster's Transform is already relative to its joint. TransformLink is the joint as it was bound."""
    direct, link = (cluster.floats(name)[:16] for name in (b"Transform", b"TransformLink"))
    if direct.any():
        return float_array(direct, (16,), "a cluster's Transform", np.float64).reshape(4, 4).T
    bound = (
        float_array(link, (16,), "a cluster's TransformLink").reshape(4, 4).T if link.any() else joint_at_rest
    )
    return np.asarray(np.linalg.pinv(bound) @ mesh_at_rest)
