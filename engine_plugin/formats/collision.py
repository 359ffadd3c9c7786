"""Collision boxes from the meshes that artists name as such."""

import re

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.model import CollisionBox, Model

# Unreal's prefixes, also after a Maya namespace; Godot's suffixes, also before Blender's `.001`.
_NAME = re.compile(r"(^|[:|])U(BX|CX|SP|CP)_|(?i:[-_$](conv)?colonly)([._]?\d+)?$")
_FACES_TRIED = 16


def is_collision_name(name: str) -> bool:
    return _NAME.search(name) is not None


def fit_box(collider: Model) -> CollisionBox:
    """The smallest box around the rest pose among those that lie along its node or one of its large faces."""
    mesh, rest = collider.meshes[0], collider.rig.rest_pose
    points = collider.vertices(rest)
    starts = np.cumsum([0, *(len(part.positions) for part in collider.meshes)])
    triangles = np.concatenate([m.triangles + s for m, s in zip(collider.meshes, starts, strict=False)])
    corners = points[triangles]
    edges = np.roll(corners, 1, axis=1) - corners
    normals = np.cross(edges[:, 0], edges[:, 1])
    areas = np.linalg.norm(normals, axis=1)

    node = np.eye(4) if mesh.node is None else rest.joint_matrix(mesh.node)
    frames = [quaternions.to_matrix(quaternions.decompose(node)[1])]
    for face in np.argsort(-areas, kind="stable")[:_FACES_TRIED]:
        if areas[face] > 1e-20:
            normal = normals[face] / areas[face]
            frames += [
                np.array([e, np.cross(normal, e), normal]).T for e in quaternions.normalize(edges[face])
            ]

    used = points[np.unique(triangles)]
    sides = np.array([np.ptp(used @ frame, axis=0) for frame in frames])
    volumes = (sides + 1e-3 * sides.max()).prod(axis=1)  # padded, so that flat meshes compare too
    frame = frames[int(np.argmax(volumes <= 1.001 * volumes.min()))]  # the node's own axes win a tie
    low, high = (used @ frame).min(axis=0), (used @ frame).max(axis=0)
    center, rotation = frame @ (low + high) / 2, quaternions.from_matrix(frame)
    return CollisionBox(tuple(center), tuple((high - low) / 2), tuple(rotation), mesh.name)
