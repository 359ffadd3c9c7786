"""Where every reader ends: nodes in any order, with their meshes and clips, become a checked `Model`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import limits, quaternions
from engine_plugin.assets.arrays import Ints, float_array
from engine_plugin.assets.avatar import NO_AVATAR, resized, with_joints
from engine_plugin.assets.clip import Clip, Markers, curves_of
from engine_plugin.assets.curves import Channel, Curves
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import (
    MaterialMorph,
    Mesh,
    Skin,
    made_for,
    material_morphs,
    with_material_morphs,
)
from engine_plugin.assets.model import CollisionBox, Model
from engine_plugin.assets.model_light import ModelLight, resized_light
from engine_plugin.assets.names import DETAIL_ROLES, ROLES
from engine_plugin.assets.rig import Morph, Rig, with_avatar, with_skin
from engine_plugin.assets.skin_sample import NO_SKIN, sample_motions
from engine_plugin.formats.collision import fit_box, is_collision_name
from engine_plugin.formats.detail import Group, details_of, named_groups
from engine_plugin.formats.hierarchy import parents_first, unique_names, with_ancestors
from engine_plugin.formats.source import Source
from engine_plugin.formats.space import Space
from engine_plugin.formats.visibility import inherited, named_apart


@dataclass(slots=True)
class Node:
    name: str = ""  # may be empty or taken
    parent: int = -1
    translation: ArrayLike = (0.0, 0.0, 0.0)
    rotation: ArrayLike = (0.0, 0.0, 0.0, 1.0)
    scale: ArrayLike = (1.0, 1.0, 1.0)


class Motion(NamedTuple):
    """A clip whose channels target the builder's node and morph indices."""

    name: str
    channels: Sequence[Channel]
    duration: float | None = None
    frame_rate: float | None = None
    markers: Markers = ()
    curves: Sequence[Curves] = ()  # more channels of nodes, already packed


class Builder:
    """All indices given to a builder count its nodes and morphs in the order in which they were added."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.nodes: list[Node] = []
        self.morphs: list[Morph] = []
        self.bones: set[int] = set()
        self.roles: dict[str, int | None] = {}
        self.anatomy: dict[str, Any] = {}  # By joint name.
        self.avatar = NO_AVATAR
        self.material_morphs: dict[Material, list[MaterialMorph]] = {}
        self.hidden: set[int] = set()
        self.switches: dict[int, int] = {}  # For a node that clips hide and show, its morph.
        self.detail: list[Group] = []
        self.lights: list[tuple[int, ModelLight]] = []  # Each with its node.
        self.boxes: list[CollisionBox] = []
        self.space = Space()  # from the file's units and axes to ours
        self.is_baked = False  # a file that we saved: its order and its parts stay as they are
        self._meshes: list[Mesh] = []
        self._names: dict[int, tuple[str, ...]] = {}  # Those of each node's mesh.
        self._colliders: list[Mesh] = []
        self._motions: list[Motion] = []
        self._vertices = self._triangles = 0

    def add_node(self, node: Node) -> int:
        limits.check_limit(len(self.nodes) + 1, limits.MAX_JOINTS, "joints")
        self.nodes.append(node)
        return len(self.nodes) - 1

    def set_matrix(self, index: int, matrix: ArrayLike, *, keep_shear: bool = True) -> None:
        """Gives a node its local 4x4 matrix. A shear needs a helper node above, so set the parent first."""
        node = self.nodes[index]
        matrix = float_array(matrix, (4, 4), f"matrix of node {node.name!r}", np.float64)
        linear = matrix[:3, :3]
        axes = quaternions.normalize(linear.T)
        if keep_shear and np.abs(np.triu(axes @ axes.T, 1)).max() > 1e-4:
            outer, scale, inner = np.linalg.svd(linear)
            signs = np.sign(np.linalg.det([outer, inner]))
            turns = quaternions.from_matrix([outer * signs[0], inner * signs[1]])
            helper = Node(f"{node.name}.shear", node.parent, matrix[:3, 3], turns[0], scale * signs.prod())
            self.nodes[index] = Node(node.name, self.add_node(helper), rotation=turns[1])
        else:
            node.translation, node.rotation, node.scale = quaternions.decompose(matrix)

    def add_morph(self, name: str, node: int, weight: float = 0.0) -> int:
        limits.check_limit(len(self.morphs) + 1, limits.MAX_MORPHS, "morph targets")
        self.morphs.append(Morph(name or f"morph_{len(self.morphs)}", node, weight))
        return len(self.morphs) - 1

    def switch(self, node: int) -> int:
        """The morph that shows a node."""
        if node not in self.switches:
            name = f"{self.nodes[node].name or f'node_{node}'}.visible"
            self.switches[node] = self.add_morph(name, node, float(node not in self.hidden))
        return self.switches[node]

    def add_mesh(self, mesh: Mesh, *other_names: str) -> None:
        """Adds a part whose `node` is an index. Its name, or one of the others, may make it a collider."""
        self._vertices += len(mesh.positions)
        self._triangles += len(mesh.triangles)
        limits.check_limit(self._vertices, limits.MAX_VERTICES, "vertices")
        limits.check_limit(self._triangles, limits.MAX_TRIANGLES, "triangles")
        limits.check_limit(len(self._meshes) + len(self._colliders) + 1, limits.MAX_PARTS, "parts")
        binding = (
            8 * len(mesh.positions)
            if mesh.skin is None
            else 64 * (len(mesh.positions) + len(mesh.skin.joints))
        )
        self.source.claim(binding, f"mesh {mesh.name!r}")
        if not len(mesh.triangles):
            return
        names = (
            [] if self.is_baked else [name for name in (mesh.name, *other_names) if is_collision_name(name)]
        )
        if names:
            self._colliders.append(replaced(mesh, name=names[0]))
        else:
            self._meshes.append(mesh)
            self._names.setdefault(-1 if mesh.node is None else int(mesh.node), (mesh.name, *other_names))

    def add_motion(self, motion: Motion) -> None:
        limits.check_limit(len(self._motions) + 1, limits.MAX_CLIPS, "clips")
        self._motions.append(motion)

    def build(self) -> Model:
        if not self.nodes:
            self.add_node(Node("root"))
        parents = [node.parent for node in self.nodes]
        skins = {mesh.skin for mesh in self._meshes if mesh.skin is not None}
        skinned = {joint for skin in skins for joint in skin.joints.tolist()}
        bones = self.bones
        names = unique_names([node.name for node in self.nodes], skinned, bones)
        order = parents_first(parents, names)
        if not self.is_baked:
            order = self._busiest_first(order, parents, bones)
        place = [*np.argsort(order).tolist(), -1]  # so that -1 stays -1

        rig = self._rig(order, place, names, bones)
        moved: dict[Skin, Skin] = {}
        meshes = [
            made_for(self._placed(mesh, place, moved), rig) for mesh in self._shown(parents, rig, place)
        ]
        colliders = [self._placed(mesh, place, moved) for mesh in self._colliders]
        boxes = [*map(self.space.box, self.boxes), *_fitted_boxes(rig, colliders)]
        places = np.array(place)
        clips = [self._clip(motion, rig, places) for motion in self._motions]
        if clips and not meshes:  # A model with meshes does this itself, along with their sample.
            motions = sample_motions([(clip.duration, curves_of(clip)) for clip in clips])
            rig = with_skin(rig, NO_SKIN._replace(motions=motions))
        if len({mesh.dual_quaternion for mesh in meshes if mesh.joints is not None}) > 1:
            self.source.warn("it has both linear and dual-quaternion skins, and all got the commoner method")
        name, warnings = self.source.name, self.source.warnings
        lights = [
            resized_light(one._replace(joint=names[node]), self.space.unit) for node, one in self.lights
        ]
        model = Model(rig, meshes, clips, name=name, collision_boxes=boxes, warnings=warnings, lights=lights)
        float_array(rig.rest_pose.matrices, (None, 4, 4), "the joints' places in the model")
        return model

    def _shown(self, parents: list[int], rig: Rig, place: list[int]) -> list[Mesh]:
        """The parts, with when each of them shows."""
        if self.is_baked:
            return self._meshes
        above = with_ancestors(self._names, parents)
        names = {node: (self.nodes[node].name, *self._names.get(node, ())) for node in sorted(above)}
        details = details_of(self.detail)
        if not details and named_groups(names, 1):
            size = Model(rig, [self._placed(mesh, place, {}) for mesh in self._meshes]).size
            details = details_of(named_groups(names, size / abs(self.space.unit * self.space.root_scale)))
        if not (details or self.hidden or self.switches):
            return self._meshes
        showing = inherited(np.argsort(place[:-1]).tolist(), parents, self.hidden, self.switches, details)
        return named_apart([showing[-1 if m.node is None else int(m.node)].of(m) for m in self._meshes])

    def _busiest_first(self, order: list[int], parents: list[int], bones: set[int]) -> list[int]:
        """The runtime skips runs of joints that no vertex uses or that never move, so those go last."""
        keyed = {c.target for motion in self._motions for c in motion.channels if c.path != "morph"}
        animated = {int(target) for target in keyed}
        animated.update(*(group.targets.tolist() for motion in self._motions for group in motion.curves))
        carriers: set[int] = set()
        for mesh in self._meshes:
            if mesh.skin is not None and mesh.joints is not None and mesh.weights is not None:
                used = np.flatnonzero(np.bincount(mesh.joints[mesh.weights > 0]))
                carriers.update(mesh.skin.joints[used[used < len(mesh.skin.joints)]].tolist())
            elif mesh.node is not None:
                carriers.add(int(mesh.node))
        deforming = with_ancestors(with_ancestors(carriers, parents) & (bones | animated), parents)
        moving = with_ancestors(animated, parents)
        return sorted(order, key=lambda node: 0 if node in deforming else 1 if node in moving else 2)

    def _rig(self, order: list[int], place: list[int], names: list[str], bones: set[int]) -> Rig:
        nodes = [self.nodes[index] for index in order]
        parents = np.array([place[node.parent] for node in nodes])

        def column(path: str, width: int) -> Any:
            values = [getattr(node, path) for node in nodes]
            rest = np.array(float_array(values, (None, width), f"node {path}s", np.float64))
            rest[parents < 0] = self.space.local(path, rest[parents < 0], is_root=True)
            rest[parents >= 0] = self.space.local(path, rest[parents >= 0], is_root=False)
            return rest

        roles = {role: node for role, node in self.roles.items() if role in ROLES + DETAIL_ROLES}
        anatomy = dict(self.anatomy)
        if "forward" in anatomy:
            anatomy["forward"] = self.space.local("translation", anatomy["forward"], is_root=True)
        rig = Rig(
            [names[index] for index in order],
            parents,
            column("translation", 3),
            column("rotation", 4),
            column("scale", 3),
            morphs=[morph._replace(joint=place[morph.joint]) for morph in self.morphs],
            bones=[place[bone] for bone in bones] if bones or self.is_baked else None,
            roles={role: None if node is None else place[node] for role, node in roles.items()},
        )
        rig = with_avatar(rig, resized(with_joints(self.avatar, names.__getitem__), self.space.unit))
        return rig.with_anatomy(**anatomy) if anatomy else rig

    def _placed(self, mesh: Mesh, place: list[int], moved: dict[Skin, Skin]) -> Mesh:
        if mesh.skin is not None and mesh.skin not in moved:
            joints = [place[joint] for joint in mesh.skin.joints.tolist()]
            moved[mesh.skin] = Skin(joints, self.space.inverse_binds(mesh.skin.inverse_binds))
        if mesh.material in self.material_morphs:
            mesh = with_material_morphs(mesh, [*material_morphs(mesh), *self.material_morphs[mesh.material]])
        node = None if mesh.node is None else place[int(mesh.node)]
        return replaced(self.space.mesh(mesh), node=node, skin=mesh.skin and moved[mesh.skin])

    def _clip(self, motion: Motion, rig: Rig, places: Ints) -> Clip:
        name, channels, duration, frame_rate, markers, curves = motion
        if self.space != Space():
            channels = [
                c if c.path == "morph" else self.space.channel(c, self.nodes[int(c.target)].parent < 0)
                for c in chain(channels, *(group.channels() for group in curves))
            ]
            curves = ()
        placed: list[Channel | Curves] = [
            *(group.renumbered(places) for group in curves),
            *(c if c.path == "morph" else Channel(int(places[int(c.target)]), *c[1:]) for c in channels),
        ]
        return Clip(name, rig, placed, duration=duration, frame_rate=frame_rate, markers=markers)


def _fitted_boxes(rig: Rig, colliders: list[Mesh]) -> list[CollisionBox]:
    """One box for each collision mesh, however many materials cut it into parts."""
    groups: dict[tuple[str, object], list[Mesh]] = {}
    for mesh in colliders:
        groups.setdefault((mesh.name, mesh.node), []).append(mesh)
    return [fit_box(Model(rig, parts)) for parts in groups.values()]
