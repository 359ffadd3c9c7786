"""A round little animal with a long tail that no clip keys."""

import math

import numpy as np

from engine_plugin import Channel, Clip, Model, Rig, from_axis_angle
from engine_plugin.demos.support.shapes import Y, ball, joined, post

_FUR, _CREAM, _DARK = "#e98a3c", "#fbeedb", "#3a2a26"
_TAIL = [(0, 0.15 * math.sin(angle), -0.15 * math.cos(angle)) for angle in np.linspace(0.5, 1.5, 8)]


def build_critter() -> Model:
    """Its clip, "hop", takes it from side to side. The tail starts at "tail_0"."""
    tail = [f"tail_{number}" for number in range(len(_TAIL))]
    rig = Rig(["body", *tail], np.arange(len(tail) + 1) - 1, [(0, 0, 0), (0, 0.3, -0.26), *_TAIL[1:]])
    body = [
        ball((0.27, 0.29, 0.3), (0, 0.3, 0), _FUR, 2),
        ball((0.19, 0.2, 0.15), (0, 0.28, 0.17), _CREAM, 2),
        ball((0.23, 0.2, 0.21), (0, 0.68, 0.08), _FUR, 2),
        ball((0.12, 0.08, 0.12), (0, 0.62, 0.23), _CREAM, 2),
        ball(0.03, (0, 0.65, 0.35), _DARK),
    ]
    for side in (-1, 1):
        body += [
            post(0.085, 0.2, (side * 0.15, 0.9, 0.06), _DARK, (side * 0.4, 1, 0), top=0, sides=5),
            ball(0.03, (side * 0.095, 0.73, 0.26), _DARK),
            ball((0.07, 0.04, 0.12), (side * 0.14, 0.04, 0.15), _DARK),
        ]
    meshes = [joined(body, node="body")]
    for number, joint in enumerate(tail):
        radius = 0.09 + 0.07 * math.sin(0.38 * number)
        meshes.append(joined([ball(radius, (0, 0, 0), _CREAM if number > 5 else _FUR, 2)], node=joint))

    times = np.linspace(0, 2.4, 97)
    flight = np.clip(times % 1.2 / 0.45, 0, 1)  # a hop, and then a rest in which the tail settles
    across = np.where((times >= 1.2) & (times < 2.4), 0.5 - flight, flight - 0.5)
    path = np.column_stack([0.7 * across, 1.2 * flight * (1 - flight), 0 * times])
    turns = from_axis_angle(Y, -1.2 * across)
    hop = Clip(
        "hop", rig, [Channel("body", "translation", times, path), Channel("body", "rotation", times, turns)]
    )
    return Model(rig, meshes, [hop], name="critter")
