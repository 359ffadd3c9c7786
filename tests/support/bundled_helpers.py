"""The bundled character as plain arrays over all its parts, and ways to measure it."""

import numpy as np

from engine_plugin import Pose, bundled_character
from engine_plugin.assets import quaternions

MODEL = bundled_character()
REST = MODEL.vertices(MODEL.rig.rest_pose)
_SIZES = [len(mesh.positions) for mesh in MODEL.meshes]
_STARTS = np.cumsum([0, *_SIZES[:-1]])
TRIANGLES = np.concatenate(
    [mesh.triangles + start for mesh, start in zip(MODEL.meshes, _STARTS, strict=True)]
)
WEIGHTS = np.concatenate(  # (vertices, joints)
    [np.einsum("vk,vkj->vj", mesh.weights, np.eye(len(MODEL.rig))[mesh.joints]) for mesh in MODEL.meshes]
)
_, _first, _same = np.unique(np.rint(REST * 1e5).astype(int), axis=0, return_index=True, return_inverse=True)
WELDED = _first[_same.ravel()]  # per vertex, the first one in the same place


def part(name):
    return np.repeat([mesh.name == name for mesh in MODEL.meshes], _SIZES)


def _shells():
    """Per vertex, a number that all the vertices of one connected surface share."""
    shells, triangles = np.arange(len(REST)), WELDED[TRIANGLES]
    while np.ptp(shells[triangles], axis=1).any():
        np.minimum.at(shells, triangles, shells[triangles].min(axis=1, keepdims=True))
    return shells[WELDED]


SHELLS = _shells()
TUNIC = np.isin(SHELLS, SHELLS[part("tunic")])  # with its belt and trim


def following(*joints):
    """The vertices that these joints move the most."""
    return WEIGHTS[:, [MODEL.rig.index(joint) for joint in joints]].sum(axis=1) > 0.5


def posed(morphs=(0, 0), **turns):
    """The vertices with each joint turned by its list of (axis, degrees), outermost first."""
    rest = MODEL.rig.rest_pose
    rotations = rest.rotations.copy()
    for joint, steps in turns.items():
        index = MODEL.rig.index(joint)
        for axis, degrees in steps:
            step = quaternions.from_axis_angle(axis, np.radians(degrees))
            rotations[index] = quaternions.multiply(rotations[index], step)
    return MODEL.vertices(Pose(MODEL.rig, rest.translations, rotations, rest.scales, morphs))


def crossings(points, some, others):
    """How often an edge among one set of vertices passes through a triangle among the other."""
    ours, theirs = (points[TRIANGLES[chosen[TRIANGLES].all(axis=1)]] for chosen in (some, others))
    assert len(ours) and len(theirs)
    near = np.ones((len(ours), len(theirs)), dtype=bool)
    for a, b in zip(ours.T, theirs.T, strict=True):
        near &= (a.min(axis=0)[:, None] <= b.max(axis=0)) & (a.max(axis=0)[:, None] >= b.min(axis=0))
    i, j = np.nonzero(near)
    return _piercings(ours[i], theirs[j]) + _piercings(theirs[j], ours[i])


def _piercings(edged, faces):
    def side(p, q, r, s):
        return np.sign((np.cross(q - p, r - p) * (s - p)).sum(axis=-1))

    start, end = edged, np.roll(edged, 1, axis=1)
    a, b, c = faces.transpose(1, 0, 2)[:, :, None]
    spans = side(a, b, c, start) * side(a, b, c, end) < 0
    within = np.abs(side(start, end, a, b) + side(start, end, b, c) + side(start, end, c, a)) == 3
    return int((spans & within).sum())
