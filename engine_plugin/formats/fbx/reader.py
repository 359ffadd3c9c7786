"""Reads an FBX file into metres, with Y up."""

import numpy as np

from engine_plugin.assets import limits, quaternions
from engine_plugin.assets.arrays import Floats, finite, float_array
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.mesh import Mesh
from engine_plugin.assets.rig import model_matrices
from engine_plugin.formats.builder import Builder, Node
from engine_plugin.formats.detail import Group, usual_heights
from engine_plugin.formats.fbx.ascii import parse_ascii
from engine_plugin.formats.fbx.binary import SIGNATURE, parse_binary
from engine_plugin.formats.fbx.geometry import add_skin, read_surface
from engine_plugin.formats.fbx.materials import Materials
from engine_plugin.formats.fbx.nodes import SCALING, Nodes, geometric_transform
from engine_plugin.formats.fbx.objects import Object, ObjectGraph
from engine_plugin.formats.fbx.shapes import ShapeChannel, add_shapes
from engine_plugin.formats.fbx.takes import VISIBILITY, Take
from engine_plugin.formats.fbx.upgrade import is_from_blender, upgrade
from engine_plugin.formats.hierarchy import HELPER_SUFFIX, with_ancestors
from engine_plugin.formats.space import Space
from engine_plugin.formats.visibility import switch_channel

_BONES = (b"LimbNode", b"Limb", b"Root")
_HEIGHT_BY_DISTANCE = 0.83  # That of a view of 45°.


def read(data: bytes, builder: Builder) -> None:
    is_text = not data.startswith(SIGNATURE)
    root, version = parse_ascii(data) if is_text else parse_binary(data, builder.source)
    if version < 7000:
        upgrade(root, builder.source)
    graph = ObjectGraph(root, version, is_text, builder.source)
    _warn_of_unread(graph)
    nodes = Nodes(graph)
    stacks = list(graph.all(b"AnimationStack"))
    limits.check_limit(len(stacks), limits.MAX_CLIPS, "clips")
    takes = [Take(stack, graph, nodes) for stack in stacks]
    nodes.add_helpers({node for take in takes for node in take.unevenly_scaled()})
    helpers, rest = _add_nodes(nodes, builder)
    shapes, sizes = _add_meshes(graph, nodes, rest, builder)
    extent = max(sizes.values(), default=0.0)
    limbs = {node for node, model in enumerate(nodes.models) if model.subkind in _BONES}
    builder.bones = builder.bones or limbs
    if builder.bones:  # and not cameras and lights, which may be far away
        extent = max(extent, float(np.ptp(rest[sorted(builder.bones), :3, 3], axis=0).max()))
    builder.hidden = {node for node, model in enumerate(nodes.models) if not model.number(VISIBILITY, 1)}
    builder.detail = [_detail(model, nodes, sizes) for model in nodes.models if model.subkind == b"LodGroup"]
    # Maya keys the visibility of everything that it bakes.
    switches = [take.visibility() for take in takes]
    changing = {
        n for own in switches for n, (_, shown) in own.items() if (shown == (n in builder.hidden)).any()
    }
    for take, own in zip(takes, switches, strict=True):
        motion = take.motion(helpers, shapes, extent or 1.0)
        more = [switch_channel(builder.switch(node), *own[node]) for node in sorted(changing & own.keys())]
        builder.add_motion(motion._replace(channels=[*motion.channels, *more]))
    builder.space = _space(graph.settings, nodes, builder)
    if version < 7000 and is_from_blender(root):
        builder.space = builder.space._replace(unit=1.0)  # It wrote metres, and called them centimetres.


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
) -> tuple[dict[Object, list[ShapeChannel]], dict[int, float]]:
    """Returns the morphs of each slider, and the extent of the largest mesh at or below each node."""
    materials = Materials(graph)
    shapes: dict[Object, list[ShapeChannel]] = {}
    parts: dict[tuple[object, ...], list[Mesh]] = {}  # instances of one geometry share theirs
    sizes: dict[int, float] = {}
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
                builder.bones.update(add_skin(geometry, surface, node, nodes, rest, graph.source))
                if not np.array_equal(offset, np.eye(4)):
                    surface.transform(offset)
                # In the tools, a texture hides vertex colours. Games keep masks in them, such as for wind.
                parts[key] = list(surface.meshes(node, graph.source))
                if any(
                    m.material.texture and m.colors is not None and m.colors.min() < 1 for m in parts[key]
                ):
                    graph.source.warn("vertex colours under a texture were left out, in {}", name)
                parts[key] = [replaced(m, colors=None) if m.material.texture else m for m in parts[key]]
            for mesh in parts[key]:
                builder.add_mesh(replaced(mesh, name=name, node=node))
                size = float(np.abs(rest[node, :3, :3] @ np.ptp(mesh.positions, axis=0)).max())
                sizes[node] = max(sizes.get(node, 0.0), size)
    for node in reversed(range(len(nodes.models))):
        if node in sizes:
            sizes[nodes.parents[node]] = max(sizes.get(nodes.parents[node], 0.0), sizes[node])
    return shapes, sizes


def _detail(group: Object, nodes: Nodes, sizes: dict[int, float]) -> Group:
    """Its thresholds are distances, or percentages of the screen."""
    levels = [nodes.indices[child] for child in dict.fromkeys(group.sources(b"Model"))]
    size, settings = sizes.get(nodes.indices[group], 1.0), [*group.sources(b"NodeAttribute"), group][0]
    given = np.array([settings.number(b"Thresholds|Level%d" % level) for level in range(len(levels) - 1)])
    if not ((given > 0) & np.isfinite(given)).all():
        return Group(levels, usual_heights(size, len(levels)))
    by_screen = settings.number(b"ThresholdsUsedAsPercentage")
    return Group(levels, (100 * size / given if by_screen else _HEIGHT_BY_DISTANCE * given).tolist())


def _warn_of_unread(graph: ObjectGraph) -> None:
    if constraints := [item.name for item in graph.all(b"Constraint") if item.subkind != b"Character"]:
        graph.source.warn("constraints were left out, so bake the animation on export: {}", *constraints)
    if caches := [item.name for item in graph.all(b"Deformer") if item.subkind == b"VertexCacheDeformer"]:
        graph.source.warn("geometry caches were left out: {}", *caches)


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
