"""Draws a character's bones, shapes, feet and targets in the world."""

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig, skin_of
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.overlay.report import Report
from engine_plugin.render.canvas import Canvas
from engine_plugin.tables.shape_table import ShapeTable

DOWN, UP, TARGET = "#59eb78", "#ff9a3c", "#ff5fd2"
_CIRCLE = np.exp(2j * np.pi * np.arange(21) / 20)
_RING = np.column_stack([_CIRCLE.real, 0 * _CIRCLE.real, _CIRCLE.imag])


def draw_skeleton(canvas: Canvas, skeleton: Skeleton, transform: Transform | None) -> None:
    places = ((transform or Transform()).matrix @ skeleton.matrices)[:, :3, 3]
    bones = places[derived(skeleton.rig, _bones, lambda: _bones(skeleton.rig))]
    canvas.draw_lines(bones, "#10141c", width=4, on_top=True)
    canvas.draw_lines(bones, "#ffffff", width=2, on_top=True)


def draw_shapes(canvas: Canvas, shapes: ShapeTable, skeleton: Skeleton, transform: Transform | None) -> None:
    rows = shapes.placed(core_of(skeleton).record.address, core_of(transform).address if transform else 0)
    canvas.draw_capsules(rows[:, :3], rows[:, 3:6], rows[:, 6], "#7de3ff90", width=1, on_top=True)


def draw_report(canvas: Canvas, report: Report, skeleton: Skeleton, size: float) -> None:
    """A foot that is down has a green ring, and one that is up an orange one."""
    for foot in report.feet:
        ring = foot.place + 0.06 * size * _RING
        canvas.draw_lines(_joined(ring), DOWN if foot.is_planted else UP, width=3, on_top=True)
    head = skeleton.rig.anatomy.head if report.targets else None
    for _, point in report.targets:
        cross = point + 0.04 * size * np.stack([-np.eye(3), np.eye(3)], axis=1)
        canvas.draw_lines(cross, TARGET, width=3, on_top=True)
        start = skeleton.joint_position(head or 0, "world")
        canvas.draw_lines([[start, point]], TARGET + "70", width=1, on_top=True)


def _joined(points: Floats) -> Floats:
    return np.stack([points[:-1], points[1:]], axis=1)


def _bones(rig: Rig) -> np.ndarray:
    """Each joint that moves the skin, with the nearest such joint above it. Controls are left out."""
    shown, above, pairs = set(skin_of(rig).joints.tolist()) or set(range(len(rig))), {-1: -1}, []
    shown &= set(rig.bones.tolist()) or shown
    for joint, parent in enumerate(rig.parents.tolist()):
        above[joint] = joint if joint in shown else above[parent]
        if joint in shown and above[parent] >= 0:
            pairs.append((above[parent], joint))
    return np.array(pairs, int).reshape(-1, 2)
