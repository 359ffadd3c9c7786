"""A wheeled tank of rigid parts, and its clips."""

import math

import numpy as np

from engine_plugin import Channel, Clip, Mesh, Model, Rig, from_axis_angle
from engine_plugin.demos.support.shapes import X, Y, Z, ball, box, joined, post

# Each wheel's hub. Its height is also its radius.
WHEELS = {
    "front_left": (1.05, 0.45, 1.1),
    "front_right": (-1.05, 0.45, 1.1),
    "rear_left": (1.1, 0.62, -0.9),
    "rear_right": (-1.1, 0.62, -0.9),
}
_PAINT, _SHADE, _TRIM, _STEEL, _RUBBER = "#5d8f8f", "#47716f", "#f0c04a", "#565b66", "#2e3038"


def build_tank() -> Model:
    """Each wheel has a clip of its name, which turns it once in a second and keys nothing else."""
    rig = Rig(
        ["chassis", "hull", "turret", "gun", "aerial", "aerial_tip", *WHEELS],
        [-1, 0, 1, 2, 2, 4, 0, 0, 0, 0],
        [
            (0, 0, 0),
            (0, 1.0, 0),
            (0, 0.72, -0.1),
            (0, 0.3, 0.6),
            (0.4, 0.55, -0.4),
            (0, 1, 0),
            *WHEELS.values(),
        ],
    )
    chassis = [box((1.3, 0.4, 2.7), (0, 0.62, 0), _STEEL)]
    chassis += [post(0.08, 2, (0, y, z), _STEEL, X) for _, y, z in list(WHEELS.values())[::2]]
    hull = [
        box((1.4, 0.4, 2.8), (0, 0.05, 0), _SHADE, top=(1.1, 1.2)),
        box((2.2, 0.42, 3.4), (0, 0.48, 0), _PAINT, top=(0.78, 0.72)),
        box((2.26, 0.07, 3.46), (0, 0.29, 0), _TRIM),
        *(post(0.12, 0.2, (x, 0.48, 1.48), "#fff3c4", Z) for x in (-0.65, 0.65)),
        *(post(0.08, 0.6, (x, 0.7, -1.42), _STEEL) for x in (-0.7, -0.48)),
        post(0.18, 0.7, (0.4, 0.62, -1.48), "#c25a3c", X),
    ]
    turret = [
        post(0.72, 0.1, (0, 0, 0), _STEEL, sides=16),
        post(0.82, 0.52, (0, 0.3, 0), _PAINT, top=0.75, sides=8),
        post(0.3, 0.12, (-0.15, 0.6, -0.1), _TRIM, top=0.8),
    ]
    gun = [
        ball(0.25, (0, 0, 0.05), _SHADE),
        post(0.1, 1.6, (0, 0, 0.85), _STEEL, Z),
        post(0.14, 0.26, (0, 0, 1.6), _TRIM, Z),
    ]
    aerial = [post(0.014, 1, (0, 0.5, 0), _RUBBER, sides=5), ball(0.06, (0, 1, 0), "#e0573c")]
    parts = {"chassis": chassis, "hull": hull, "turret": turret, "gun": gun, "aerial": aerial}
    meshes = [joined(shapes, name=node, node=node) for node, shapes in parts.items()]
    meshes += [_wheel(name, radius) for name, (_, radius, _) in WHEELS.items()]

    times = np.linspace(0, 1, 17)
    turn, sway = from_axis_angle(X, math.tau * times), np.sin(math.tau * times)
    clips = [Clip(name, rig, [Channel(name, "rotation", times, turn)]) for name in WHEELS]
    rumble = Channel("hull", "translation", times / 3, np.outer(1 + 0.008 * sway, Y))
    scan = Channel("turret", "rotation", 5 * times, from_axis_angle(Y, 0.25 * sway))
    recoil = Channel("gun", "translation", [0, 0.05, 0.6], [(0, 0.3, 0.6), (0, 0.3, 0.15), (0, 0.3, 0.6)])
    rock = Channel("hull", "rotation", [0, 0.1, 0.35, 0.6], from_axis_angle(X, [0, -0.06, 0.02, 0]), "cubic")
    clips += [Clip("rumble", rig, [rumble]), Clip("scan", rig, [scan]), Clip("fire", rig, [recoil, rock])]
    return Model(rig, meshes, clips, name="tank")


def _wheel(name: str, radius: float) -> Mesh:
    shapes = [
        post(0.94 * radius, 0.4, (0, 0, 0), _RUBBER, X, sides=16),
        post(0.58 * radius, 0.43, (0, 0, 0), "#e9e4d4", X, sides=16),
        post(0.18 * radius, 0.52, (0, 0, 0), _STEEL, X),
        box((0.46, 0.5 * radius, 0.2 * radius), (0, 0.32 * radius, 0), "#e0573c"),  # shows the turning
    ]
    for angle in np.linspace(0, math.tau, 12, endpoint=False):
        place = 0.94 * radius * np.array([0, math.cos(angle), math.sin(angle)])
        shapes.append(box((0.44, 0.12 * radius, 0.24 * radius), place, "#3c3f49", from_axis_angle(X, angle)))
    return joined(shapes, name=name, node=name)
