"""What the viewer reports about a model's rigging."""

import itertools
from functools import cached_property

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.mesh import Mesh, MorphTarget
from engine_plugin.assets.model import Model, binding_of
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.skinning import find_vertex


class Survey:
    def __init__(self, model: Model) -> None:
        self._model, rig = model, model.rig
        # The file's skeleton. A model of rigid parts has none, and all its nodes stand in.
        self.joints: list[int] = rig.bones.tolist() or list(range(len(rig)))
        self._owners = _owners(rig, set(self.joints))
        moving = {self._owners[node] for node in binding_of(model).joints.tolist()}
        self.bound = [joint for joint in self.joints if joint in moving]  # those that move some vertex
        self.links = self._find_links()

        self.vertices = sum(len(mesh.positions) for mesh in model.meshes)
        self.weighted = sum(int(m.weights.any(axis=1).sum()) for m in model.meshes if m.weights is not None)
        self.rigid = sum(len(mesh.positions) for mesh in model.meshes if mesh.weights is None)
        self.spine = self._find_spine()

    def weights(self, joint: int) -> list[Floats]:
        """For each part, how much the joint moves each vertex."""
        binding = binding_of(self._model)
        owned = np.array(self._owners)[binding.joints] == joint
        return [(part.weights * owned[part.entries]).sum(axis=1) for part in binding.parts]

    @cached_property
    def body_parts(self) -> dict[str, list[tuple[int, int]]]:
        """By kind of part, the pairs of joints along it. The head is a joint paired with itself."""
        rig, body = self._model.rig, self._model.rig.anatomy
        head = [] if body.head is None else [body.head]
        chains = {
            "left legs": body.legs[::2],
            "right legs": body.legs[1::2],
            "spine": [body.spine],
            "neck": [(*body.spine[-1:], *body.neck, *head)],
            "head": [head * 2],
            "tails": body.tails,
            "wings": body.wings,
        }
        pairs = {
            part: [pair for chain in found for pair in itertools.pairwise(map(rig.index, chain))]
            for part, found in chains.items()
        }
        return {part: found for part, found in pairs.items() if found}

    def sample(self) -> Model | None:
        """A model of one vertex: of those that the spine moves most, the nearest to it."""
        model = self._model
        if not self.vertices or self.spine is None:
            return None
        weights, rest = np.concatenate(self.weights(self.spine)), model.rig.rest_pose
        distances = np.linalg.norm(model.vertices(rest) - rest.matrices[self.spine, :3, 3], axis=1)
        index = int(np.where(weights >= 0.9 * weights.max(), distances, np.inf).argmin())
        return Model(model.rig, [_one_vertex(*find_vertex(model.meshes, index))])

    def _find_links(self) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        """Pairs of a parent and a joint: those of the body, and those that only lead to controls."""
        parents = self._model.rig.parents.tolist()
        pairs = [(above, joint) for joint in self.joints if (above := self._owners[parents[joint]]) >= 0]
        bound = set(self.bound or self.joints)
        carrying = set(bound)
        for above, joint in reversed(pairs):
            if joint in carrying:
                carrying.add(above)
        body = [(above, joint) for above, joint in pairs if above in bound or joint in carrying]
        return body, sorted(set(pairs) - set(body))

    def _find_spine(self) -> int | None:
        """By role, or else by name, or else the joint nearest to the middle."""
        rig = self._model.rig
        candidates = self.bound or self.joints
        by_role = [rig.index(rig.humanoid[role]) for role in ("spine", "chest") if role in rig.humanoid]
        by_name = [joint for joint in candidates if "spine" in rig.names[joint].lower()]
        distances = np.linalg.norm(rig.rest_pose.matrices[:, :3, 3] - self._model.bounds.mean(axis=0), axis=1)
        found = *(joint for joint in by_role if joint in candidates), *by_name
        return found[0] if found else min(candidates, key=lambda joint: distances[joint], default=None)


def _owners(rig: Rig, joints: set[int]) -> list[int]:
    """For each node, the nearest of `joints` at or above it, or -1. The last item serves node -1."""
    owners = [-1] * (len(rig) + 1)
    for node, parent in enumerate(rig.parents.tolist()):
        owners[node] = node if node in joints else owners[parent]
    return owners


def _one_vertex(mesh: Mesh, index: int) -> Mesh:
    one = [index]
    return Mesh(
        mesh.positions[one],
        [(0, 0, 0)],
        joints=None if mesh.joints is None else mesh.joints[one],
        weights=None if mesh.weights is None else mesh.weights[one],
        skin=mesh.skin,
        node=mesh.node,
        morph_targets=[MorphTarget(target.morph, target.positions[one]) for target in mesh.morph_targets],
    )
