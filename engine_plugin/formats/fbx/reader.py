"""Reads an FBX file into metres, with Y up."""

import numpy as np

from engine_plugin.assets import limits, quaternions
from engine_plugin.assets.arrays import Floats, finite, float_array
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.mesh import Mesh
from engine_plugin.assets.rig import model_matrices
from engine_plugin.formats.builder import Builder, Node
from engine_plugin.formats.fbx.geometry import add_skin, read_surface
from engine_plugin.formats.fbx.materials import Materials
from engine_plugin.formats.fbx.nodes import SCALING, Nodes, geometric_transform
from engine_plugin.formats.fbx.objects import Object, ObjectGraph
from engine_plugin.formats.fbx.shapes import ShapeChannel, add_shapes
from engine_plugin.formats.fbx.takes import Take
from engine_plugin.formats.hierarchy import HELPER_SUFFIX, with_ancestors
from engine_plugin.formats.space import Space

_BONES = (b"LimbNode", b"Limb", b"Root")


def read(data: bytes, builder: Builder) -> None:
    graph = ObjectGraph(data, builder.source)
    nodes = Nodes(graph)
    stacks = list(graph.all(b"AnimationStack"))
    limits.check_limit(len(stacks), limits.MAX_CLIPS, "clips")
    takes = [Take(stack, graph, nodes) for stack in stacks]
    nodes.add_helpers({node for take in takes for node in take.unevenly_scaled()})
    helpers, rest = _add_nodes(nodes, builder)
    shapes, extent = _add_meshes(graph, nodes, rest, builder)
    limbs = {node for node, model in enumerate(nodes.models) if model.subkind in _BONES}
    builder.bones = builder.bones or limbs
    if builder.bones:  # and not cameras and lights, which may be far away
        extent = max(extent, float(np.ptp(rest[sorted(builder.bones), :3, 3], axis=0).max()))
    for take in takes:
        builder.add_motion(take.motion(helpers, shapes, extent or 1.0))
    builder.space = _space(graph.settings, nodes, builder)


def _add_nodes(nodes: Nodes, builder: Builder) -> tuple[dict[int, int], Floats]:
    """Returns the helper of each node that has one, and all model-space matrices at rest."""
    count = len(nodes.models)
    pose = nodes.locals(range(count), {})
    helpers = {node: count + index for index, node in enumerate(sorted(nodes.helped))}
    for node, (model, parent) in enumerate(zip(nodes.models, nodes.parents, strict=True)):
        above = helpers.get(parent, parent) if node in nodes.scale_sources else parent
        builder.add_node(
            Node(model.name, above, pose.translation[0, node], pose.rotation[0, node], pose.scale[0, node])
        )
    for node in helpers:
        builder.add_node(Node(nodes.models[node].name + HELPER_SUFFIX, node, scale=pose.undo[0, node]))
    if not count:
        return helpers, np.zeros((0, 4, 4))
    columns = (
        [getattr(node, key) for node in builder.nodes]
        for key in ("parent", "translation", "rotation", "scale")
    )
    rest = model_matrices(*map(np.array, columns))
    return helpers, float_array(rest, (None, 4, 4), "the nodes' places in the model", np.float64)


def _add_meshes(
    graph: ObjectGraph, nodes: Nodes, rest: Floats, builder: Builder
) -> tuple[dict[Object, list[ShapeChannel]], float]:
    """Returns the morphs of each blend-shape slider, and the extent of the largest mesh."""
    materials = Materials(graph)
    shapes: dict[Object, list[ShapeChannel]] = {}
    parts: dict[tuple[object, ...], list[Mesh]] = {}  # instances of one geometry share theirs
    extent = 0.0
    for node, model in enumerate(nodes.models):
        for geometry in model.sources(b"Geometry"):
            if geometry.subkind != b"Mesh":
                graph.source.warn(
                    f"{model.name!r} was skipped: curves and NURBS must be exported as polygons"
                )
                continue
            slots, offset = model.sources(b"Material"), geometric_transform(model)
            name = model.name or geometry.name or "mesh"
            key = geometry, tuple(slots), offset.tobytes()
            if key not in parts or geometry.sources(b"Deformer"):  # a skin or a morph belongs to one node
                uv_set = next(filter(None, map(materials.uv_set, slots)), "")
                surface = read_surface(
                    name, geometry.record, list(map(materials.get, slots)), uv_set, graph.source
                )
                for channel, slider in add_shapes(geometry, surface, node, builder).items():
                    shapes.setdefault(channel, []).append(slider)
                builder.bones.update(add_skin(geometry, surface, node, nodes, rest))
                if not np.array_equal(offset, np.eye(4)):
                    surface.transform(offset)
                # In the tools, a texture hides vertex colours. Games keep masks in them, such as for wind.
                parts[key] = [
                    replaced(mesh, colors=None) if mesh.material.texture else mesh
                    for mesh in surface.meshes(node, graph.source)
                ]
            for mesh in parts[key]:
                builder.add_mesh(replaced(mesh, name=name, node=node))
                extent = max(extent, float(np.abs(rest[node, :3, :3] @ np.ptp(mesh.positions, axis=0)).max()))
    return shapes, extent


def _space(settings: Object, nodes: Nodes, builder: Builder) -> Space:
    axes = np.zeros((3, 3))
    for row, name in enumerate((b"CoordAxis", b"UpAxis", b"FrontAxis")):
        axes[row, int(settings.number(name, row)) % 3] = -1 if settings.number(name + b"Sign", 1) < 0 else 1
    mirror = round(np.linalg.det(axes))
    if not mirror:
        builder.source.warn("its axes are not at right angles, so Y is taken as up")
        axes, mirror = np.eye(3), 1
    turn = tuple(quaternions.from_matrix(axes * mirror).tolist())
    unit = finite(settings.number(b"UnitScaleFactor", 1), "UnitScaleFactor", 1e-12, 1e12) / 100
    # Blender keeps metres below root nodes that are scaled to the file's unit. There the two cancel.
    meshed = [node for node, model in enumerate(nodes.models) if model.sources(b"Geometry")]
    roots = [
        node for node in with_ancestors(builder.bones or meshed, nodes.parents) if nodes.parents[node] < 0
    ]
    if roots and np.allclose(np.abs(nodes.rest[SCALING][roots]) * unit, 1, atol=1e-3):
        return Space(1.0, turn, unit * mirror)
    return Space(unit, turn, mirror)
