"""Small levels of triangles, and a plain float64 reference for them."""

import functools

import esper
import numpy as np
import trimesh

from engine_plugin import CharacterMover, Mesh, MeshCollider, Model, Transform
from tests.support import corpus


def model_of(*parts):
    """Each part is (triangles, 3, 3). No two triangles share a vertex."""
    corners = np.concatenate(parts)
    return Model(meshes=[Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))])


def triangles_of(model):
    points, parts = model.vertices(model.rig.rest_pose), []
    for mesh in model.meshes:
        parts.append(points[mesh.triangles])
        points = points[len(mesh.positions) :]
    return np.concatenate(parts).astype(float)


def level(*parts, transform=None, **options):
    return esper.create_entity(MeshCollider(model_of(*parts), **options), transform or Transform())


def sheet(corner, across, along, cells=1):
    """A parallelogram of cells by cells quads, with one side only."""
    u, v = np.meshgrid(*[np.linspace(0, 1, cells + 1)] * 2, indexing="ij")
    return grid(np.add(corner, u[..., None] * np.array(across) + v[..., None] * np.array(along)))


def grid(points):
    a, b, c, d = points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]
    return np.concatenate([np.stack(corners, axis=2).reshape(-1, 3, 3) for corners in ((a, b, c), (a, c, d))])


def ground(half=30, height=0, cells=1):
    return sheet((-half, height, -half), (0, 0, 2 * half), (2 * half, 0, 0), cells)


def block(low, high):
    return trimesh.creation.box(bounds=[low, high]).triangles


def profile(*points, half=2):
    """A strip along X through these (z, y) points."""
    return grid(np.array([[(x, y, z) for x in (-half, half)] for z, y in points], float))


def stairs(rise, run, count, bevel=0.0):
    """They go up along +Z from z = 1, to a landing."""
    steps = [
        point
        for n in range(count)
        for point in (
            (1 + n * run, n * rise),
            (1 + n * run, (n + 1) * rise - 2 * bevel),
            (1 + n * run + bevel, (n + 1) * rise),
        )
    ]
    return profile((-9, 0), *steps, (30, count * rise))


def walker(wish=(0, 0, 0), position=(0, 0, 0), **options):
    mover, transform = CharacterMover(**options), Transform(position)
    mover.wish = wish
    esper.create_entity(mover, transform)
    return mover, transform


def run(seconds, rate=60):
    for _ in range(round(seconds * rate)):
        esper.process(1 / rate)


def ray_distances(triangles, origin, way):
    """To each triangle, in multiples of `way`, by the plane and the sides of the three edges."""
    a, b, c = triangles.transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    with np.errstate(divide="ignore", invalid="ignore"):
        along = ((a - origin) * normals).sum(axis=1) / (normals @ way)
        points = origin + along[:, None] * way
        sides = [
            (np.cross(q - p, points - p) * normals).sum(axis=1) >= 0 for p, q in ((a, b), (b, c), (c, a))
        ]
    return np.where(np.all(sides, axis=0) & (along >= 0), along, np.inf)


def clearance(triangles, point):
    nearest = trimesh.triangles.closest_point(triangles, np.tile(point, (len(triangles), 1)))
    return np.linalg.norm(nearest - point, axis=1).min()


@functools.cache
def real_level():
    """Without the disc that the file lays over its stairs."""
    model = corpus.load("level/testMap.glb")
    return Model(model.rig, [mesh for mesh in model.meshes if mesh.name != "R100Disk"])
