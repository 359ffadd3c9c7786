"""A body's pose over many times, while retargeting works on it."""

from collections.abc import Iterable, Mapping

import numpy as np

from engine_plugin.anatomy.kinematics import Placed
from engine_plugin.anatomy.limbs import PARTS
from engine_plugin.anatomy.surface import Surface
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.anatomy.vectors import dots, shortest_turn
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import from_axis_angle, multiply, normalize, rotate


class Posture:
    """Turns from the rest pose by joint, and the shift of the hips, all in model space with a row a time."""

    def __init__(self, t_pose: TPose, surface: Surface, turns: Mapping[int, Floats], count: int) -> None:
        self.t_pose, self.surface = t_pose, surface
        self.turns = {joint: np.broadcast_to(turn, (count, 4)) for joint, turn in turns.items()}
        self.shift: Floats = np.zeros((count, 3))

    def place(self, joints: Iterable[int]) -> Placed:
        shifts, count = {self.t_pose.figure.joints["hips"]: self.shift}, len(self.shift)
        placed = self.t_pose.kinematics.place(self.turns, joints, shifts)
        # A joint that the hips do not carry has one place for all times.
        return {
            joint: (turn, at if at.ndim > 1 else np.broadcast_to(at, (count, 3)))
            for joint, (turn, at) in placed.items()
        }

    def rise(self, heights: Floats) -> None:
        self.shift = self.shift + np.outer(heights, self.t_pose.figure.up)

    def swing(self, joint: int, turn: Floats, keep: int | None = None) -> None:
        """Turns a joint with all that it carries. `keep`, and what that carries, is moved but not turned."""
        for member, own in self.turns.items():
            carriers = self.t_pose.kinematics.carriers(member)
            if joint in carriers and keep not in carriers:
                self.turns[member] = multiply(turn, own)

    def limb(self, side: str, kind: str) -> list[Floats]:
        """Where a limb's socket is, and the far end of each of its one or two segments."""
        figure = self.t_pose.figure
        segments = [figure.segments[r] for part in PARTS[kind] if (r := f"{side}_{part}") in figure.segments]
        placed = self.place(segment.joint for segment in segments)
        ends = [placed[s.joint][1] + rotate(placed[s.joint][0], s.direction * s.length) for s in segments]
        return [placed[segments[0].joint][1], *ends]

    def reach(self, side: str, kind: str, move: Floats) -> None:
        """Moves the end of a limb as far as it can follow. The hand or foot keeps its turn."""
        figure = self.t_pose.figure
        upper, lower, end = (f"{side}_{part}" for part in PARTS[kind])
        socket, *points = self.limb(side, kind)
        chord, keep = points[-1] - socket, figure.joints.get(end)
        goal = chord + move
        if lower in figure.segments:
            first, second = points[0] - socket, points[1] - points[0]
            hinge = rotate(self.turns[figure.joints[upper]], figure.segments[upper].hinge)
            bend = _bend(first, second, hinge, goal)
            self.swing(figure.joints[lower], bend, keep)
            chord = first + rotate(bend, second)
        self.swing(figure.joints[upper], shortest_turn(chord, goal), keep)


def _bend(first: Floats, second: Floats, hinge: Floats, goal: Floats) -> Floats:
    """The turn of the second bone that makes both span as far as `goal`."""
    # A bent limb stays in its plane, and a straight one bends about its hinge.
    axis = normalize(np.cross(normalize(first), normalize(second)) + 0.35 * hinge)
    sine, cosine = (
        dots(np.cross(first, second), axis),
        dots(first, second) - dots(first, axis) * dots(second, axis),
    )
    gain = (dots(goal, goal) - dots(first + second, first + second)) / 2
    angle = np.arctan2(sine, cosine)
    wanted = np.arccos(np.clip((cosine + gain) / np.maximum(np.hypot(sine, cosine), 1e-30), -0.95, 1))
    change = wanted - np.minimum(np.abs(angle), np.arccos(-0.95))
    # A limb that is a little overstretched still bends the right way when it has to shorten.
    return from_axis_angle(axis, np.where(change < 0, change * np.sign(angle), change))
