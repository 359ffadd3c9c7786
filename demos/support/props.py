"""The models of the walk scene's level, in metres, each standing on its origin."""

import math

import numpy as np

from engine_plugin import CollisionBox, Material, Mesh, Model, Rig, from_axis_angle
from engine_plugin.demos.support.shapes import X, Z, ball, box, joined, post

BEAM, PLANK, PALE_PLANK, IRON = "#6b4630", "#b98a54", "#cb9d64", "#3b3f4a"
STONE, PALE_STONE, PLASTER = "#9c9a96", "#b9b5ac", "#f3e7cd"
GLOW = Material(unlit=True)


def house() -> Model:
    """6 m by 4 m, with its door to +Z."""
    pitch = math.atan2(1.7, 2)
    parts = [
        box((6.1, 0.5, 4.1), (0, 0.25, 0), STONE),
        box((6, 2.9, 4), (0, 1.45, 0), PLASTER),
        box((6, 1.7, 4), (0, 3.75, 0), PLASTER, top=(1, 0)),
        box((6.12, 0.18, 4.12), (0, 2.8, 0), BEAM),
        box((6.9, 0.2, 0.3), (0, 4.72, 0), "#8f3d2c"),
        box((0.65, 1.9, 0.65), (1.8, 4.4, -0.5), STONE),
        box((0.8, 0.16, 0.8), (1.8, 5.35, -0.5), PALE_STONE),
        box((1.3, 2.25, 0.14), (0, 1.125, 2), BEAM),
        *(box((0.24, 2.05, 0.16), (0.255 * n - 0.383, 1.05, 2.01), "#3f7f86") for n in range(4)),
        ball(0.05, (0.36, 1.05, 2.12), "#f2c14e"),
    ]
    for side in (-1, 1):
        parts += [box((0.2, 2.3, 0.2), (side * 2.96, 1.65, z), BEAM) for z in (-1.96, 1.96)]
        parts += [
            box((0.1, 1.6, 0.16), (side * 3, 3.7, 0), BEAM),
            box((0.1, 2.3, 0.16), (side * 3, 1.65, 0), BEAM),
        ]
        for row in range(6):  # of tiles, each lapping the one below
            place = 0, 4.53 - 0.345 * row, side * (0.22 + 0.41 * row)
            tilt = from_axis_angle(X, side * (pitch - 0.1))
            parts.append(box((6.8, 0.1, 0.62), place, ("#c25a3c", "#b55137")[row % 2], tilt))
        x = side * 1.85
        parts += [
            box((1.0, 1.0, 4.1), (x, 1.7, 0), BEAM),
            *(
                box((0.36, 0.36, 4.13), (x + a, 1.7 + b, 0), "#a9d6ea")
                for a in (-0.22, 0.22)
                for b in (-0.22, 0.22)
            ),
            box((1.1, 0.2, 0.24), (x, 1.08, 2.12), PLANK),
            *(
                ball(0.11, (x + 0.21 * n - 0.42, 1.23, 2.14), ("#e8657a", "#5f9e48")[n % 2], 0)
                for n in range(5)
            ),
        ]
    return Model(meshes=[joined(parts)], name="house")


def crate() -> Model:
    parts = [box((0.94, 0.3, 0.94), (0, 0.19 + 0.31 * n, 0), (PLANK, PALE_PLANK)[n % 2]) for n in range(3)]
    for a, b in 0.45 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]):
        parts += [
            box((0.11, 1.01, 0.11), (a, 0.5, b), BEAM),
            box((0.8, 0.1, 0.1), (0, 0.5 + a, b), BEAM),
            box((0.1, 0.1, 0.8), (a, 0.5 + b, 0), BEAM),
        ]
    parts.append(box((1.15, 0.1, 0.98), (0, 0.5, 0), BEAM, from_axis_angle(Z, math.pi / 4)))
    parts.append(box((0.98, 0.1, 1.15), (0, 0.5, 0), BEAM, from_axis_angle(X, math.pi / 4)))
    return Model(meshes=[joined(parts)], name="crate")


def terrace() -> Model:
    """A platform 0.9 m high, with a ramp down to +Z and steps down to -X."""
    parts = [box((2.9, 0.8, 2.9), (0, 0.4, 0), STONE)]
    for row, column in np.ndindex(4, 4):
        place = 0.75 * row - 1.125, 0.84, 0.75 * column - 1.125
        parts.append(box((0.73, 0.12, 0.73), place, (PALE_STONE, "#c6c1b6")[(row + column) % 2]))
    for step in range(1, 5):
        x, height = -1.3 - 0.4 * step, 0.9 - 0.18 * step
        parts.append(box((0.42, height - 0.05, 1.94), (x + 0.03, height / 2 - 0.025, 0), STONE))
        parts.append(box((0.42, 0.05, 2), (x + 0.01, height - 0.025, 0), "#c6c1b6"))
    slope = math.atan2(0.9, 3.6)
    tilt, length = from_axis_angle(X, slope), math.hypot(0.9, 3.6)
    down, up = (
        np.array([0, -math.sin(slope), math.cos(slope)]),
        np.array([0, math.cos(slope), math.sin(slope)]),
    )
    middle = np.array([0, 0.9, 1.5]) + down * length / 2
    parts.append(box((1.7, 0.9, length), middle - 0.49 * up, BEAM, tilt))
    for n in range(12):
        place = middle + down * length * (n - 5.5) / 12 - 0.025 * up
        parts.append(box((1.8, 0.05, length / 12 - 0.02), place, (PLANK, PALE_PLANK)[n % 2], tilt))
    return Model(meshes=[joined(parts)], name="terrace")


def gallery() -> Model:
    """A deck 2.7 m up, 4.8 m by 3 m. Its stairs go down to +Z, to a height of 0.9 m. It is open to +X."""
    parts = [box((0.29, 0.08, 3), (0.3 * n - 2.25, 2.66, 0), (PLANK, PALE_PLANK)[n % 2]) for n in range(16)]
    parts += [box((4.8, 0.16, 0.14), (0, 2.54, z), BEAM) for z in (-1.43, 1.43)]
    parts += [
        box((0.14, 3.7, 0.14), (x, 1.85, z), BEAM) for x in (-2.33, -1.37, 0.17, 2.33) for z in (-1.43, 1.43)
    ]
    for y in (3.15, 3.6):
        parts += [box((4.8, 0.08, 0.06), (0, y, -1.43), PLANK), box((0.06, 0.08, 3), (-2.33, y, 0), PLANK)]
        parts += [box((length, 0.08, 0.06), (x, y, 1.43), PLANK) for x, length in ((-1.85, 1), (1.25, 2.2))]
    for n in range(9):
        place = -0.6, 2.49 - 0.18 * n, 1.65 + 0.3 * n
        parts.append(box((1.4, 0.06, 0.33), place, (PLANK, PALE_PLANK)[n % 2]))
    slope = from_axis_angle(X, math.atan2(0.18, 0.3))
    parts += [box((0.07, 0.24, 3.4), (x, 1.68, 2.85), BEAM, slope) for x in (-1.33, 0.13)]
    return Model(meshes=[joined(parts)], name="gallery")


def lift() -> Model:
    """A platform 1.8 m square, whose top is at its origin. Its ram goes down into the ground."""
    parts = [
        box((0.29, 0.08, 1.8), (0.3 * n - 0.75, -0.04, 0), ("#3f7f86", "#4a929a")[n % 2]) for n in range(6)
    ]
    parts += [box((1.7, 0.1, 1.7), (0, -0.13, 0), IRON), post(0.16, 3, (0, -1.6, 0), IRON)]
    return Model(meshes=[joined(parts)], name="lift")


def tree(pine: bool) -> Model:
    if pine:
        greens = "#35714b", "#3d8052", "#488f59"
        crown = [post(1.5 - 0.35 * n, 1.9, (0, 2.9 + n, 0), greens[n], top=0, sides=7) for n in range(3)]
    else:
        crown = [ball(1.35, (0, 3.5, 0), "#5c9e45"), ball(0.95, (0.95, 2.9, 0.3), "#6bab4b")]
        crown.append(ball(0.9, (-0.85, 3, -0.3), "#529341"))
    trunk = post(0.24, 2.6, (0, 1.3, 0), BEAM, top=0.7, sides=7)
    boxes = CollisionBox((0, 1.3, 0), (0.2, 1.3, 0.2)), CollisionBox((0, 3.4, 0), (1, 1.1, 1))
    return Model(meshes=[joined([trunk, *crown])], name="tree", collision_boxes=boxes)


def fence() -> Model:
    """4 m along X."""
    parts = [box((4, 0.09, 0.05), (0, y, 0), PALE_PLANK) for y in (0.4, 0.8)]
    parts += [box((0.12, 1, 0.12), (x, 0.5, 0), PLANK, top=0.7) for x in (-1.94, -0.65, 0.65, 1.94)]
    return Model(meshes=[joined(parts)], name="fence")


def scarecrow() -> Model:
    parts = [
        post(0.04, 1.6, (0, 0.8, 0), BEAM),
        box((0.5, 0.65, 0.26), (0, 1.15, 0), "#b8503c", top=0.75),
        post(0.075, 1.1, (0, 1.38, 0), "#b8503c", X),
        post(0.05, 1.4, (0, 1.38, 0), "#e9cf72", X),
        ball((0.2, 0.18, 0.2), (0, 1.66, 0), "#ec9438"),
        *(ball(0.035, (x, 1.69, 0.175), IRON, 0) for x in (-0.075, 0.075)),
        post(0.36, 0.22, (0, 1.9, 0), "#e9cf72", top=0.1),
    ]
    return Model(meshes=[joined(parts)], name="scarecrow")


def meadow() -> Model:
    """Stepping stones to the door, flowers and tufts. Nothing in it is solid."""
    random, parts = np.random.default_rng(3), []
    for n in range(11):
        place = 0.25 * math.sin(2.4 * n), 0, -5.3 + 0.72 * n
        parts.append(post(random.uniform(0.3, 0.38), 0.012, place, ("#c9c3b2", "#bdb7a8")[n % 2], sides=7))
    for n, (x, z) in enumerate(random.uniform(-13, 13, (130, 2))):
        if n % 2:
            parts.append(post(0.008, 0.2, (x, 0.1, z), "#4f8a3c", sides=3))
            parts.append(ball((0.05, 0.03, 0.05), (x, 0.21, z), ("#fff6e0", "#ffd75e", "#f08aa0")[n % 3], 0))
        else:
            leans = [(0.5 * math.sin(a), 1, 0.5 * math.cos(a)) for a in (n, n + 2.1, n + 4.2)]
            parts += [post(0.035, 0.5, (x, 0, z), "#6aa548", lean, top=0, sides=3) for lean in leans]
    return Model(meshes=[joined(parts)], name="meadow")


def lantern() -> Model:
    """It hangs from its origin, by a joint that can swing."""
    frame = [
        post(0.008, 0.1, (0, -0.04, 0), IRON, sides=5),
        post(0.085, 0.06, (0, -0.11, 0), IRON, top=0.2, sides=6),
        post(0.07, 0.025, (0, -0.28, 0), IRON, sides=6),
    ]
    glass = post(0.052, 0.14, (0, -0.205, 0), "#ffd970", top=1.25, sides=6)
    rig = Rig(["ring", "handle", "base"], [-1, 0, 1], [(0, 0, 0), (0, 0, 0), (0, -0.28, 0)])
    return Model(rig, [joined(frame, node="handle"), joined([glass], node="handle", material=GLOW)])


def orb(color: str, radius: float = 0.07) -> Model:
    return Model(meshes=[joined([ball(radius, (0, 0, 0), color, 2)], material=GLOW)], name="orb")


def stick_figure(rig: Rig) -> list[Mesh]:
    """Something to see for a file that has a skeleton alone."""
    rest, radius = rig.rest_pose.matrices[:, :3, 3], rig.humanoid.size / 60
    bones, meshes = set(rig.bones.tolist()) or set(range(len(rig))), []
    for joint in sorted(bones):
        parts = [ball(radius, rest[joint], "#f2c14e", 0)]
        for child in bones.intersection(np.flatnonzero(rig.parents == joint).tolist()):
            if (length := math.dist(rest[child], rest[joint])) > radius and rig.parents[joint] in bones:
                middle, along = (rest[child] + rest[joint]) / 2, rest[child] - rest[joint]
                parts.append(post(radius, length, middle, "#f1e8d4", along, top=0.4, sides=5))
        ones = np.ones((sum(len(part.vertices) for part in parts), 1), int)
        meshes.append(joined(parts, joints=joint * ones, weights=ones))
    return meshes


def hills() -> Model:
    """Gentle ones, which sink into the ground 9 metres from the middle."""
    x, z = np.mgrid[-9:9:49j, -9:9:49j].reshape(2, -1)
    y = (0.36 + 0.3 * np.sin(0.8 * x + 0.5) * np.cos(0.6 * z)) * np.clip(3 - np.hypot(x, z) / 3, 0, 1) - 0.01
    corners = np.arange(49 * 49).reshape(49, 49)[:-1, :-1].reshape(-1, 1)
    triangles = np.concatenate([corners + np.array([0, 1, 50]), corners + np.array([0, 50, 49])])
    shade = np.interp(y, (0, 0.66), (0, 1))[:, None] + np.random.default_rng(3).normal(0, 0.08, (len(y), 1))
    colors = np.clip((0.5, 0.68, 0.33) + shade * (0.12, 0.07, 0.05), 0, 1)
    return Model(meshes=[Mesh(np.column_stack([x, y, z]), triangles, colors=colors**2.2)], name="hills")
