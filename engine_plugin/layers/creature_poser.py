"""Poses the trunk, neck, tails and wings of any creature, many poses at once.

Its legs are left to kernels.
"""

import math
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.carriage import Carriage
from engine_plugin.anatomy.creature_leg import reach
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import IDENTITY, from_axis_angle, multiply, slerp
from engine_plugin.kernels.layers.stance import MOST_SWAY, SWAY_ROWS
from engine_plugin.layers.poser import local_rows


class Shape(NamedTuple):
    """Each has a row a pose.

    Angles have a column for each joint of the axis, and are not relative to a parent's.
    """

    yaw: Floats
    pitch: Floats  # A positive one dips what is ahead.
    roll: Floats
    rise: Floats  # In the build's units.
    spread: Floats | float = 0.0  # That of the wings, from folded at 0 to as they rest at 1.


class CreaturePoser(Carriage):
    def standing_rows(self) -> Floats:
        """The table that kernels/layers/stance.py describes.

        The weight shift sways the tail and turns the head.
        """
        sway = np.concatenate([[0.0], np.linspace(-MOST_SWAY, MOST_SWAY, SWAY_ROWS)])[:, None]
        breath = 1.0 * (np.arange(len(sway)) == 0)[:, None]
        yaw = (
            sway * (0.4 * self.tail**1.3 - 0.1 * self.neck) * (0.5 if self.build.sprawls[:1] == [True] else 1)
        )
        build = self.build
        is_straight = math.dist(*build.rest[build.axis][[0, -1]]) > 0.9 * build.along[-1] > 0
        if not (build.parts.legs or build.is_fish) and is_straight:  # A snake lies in curves.
            back = 1 - build.along / build.along[-1]
            yaw = yaw + np.sin(math.tau * min(1.5, len(back) / 7) * back) * np.clip(6 * back, 0, 1)
        pitch = breath * (
            0.08 * self.tail - 0.05 * self.neck * (1 - self.head) - 0.012 * (1 - self.neck - self.tail)
        )
        rows = self.poses(
            Shape(yaw, pitch, 0 * yaw, 0.008 * breath[:, 0], 0.03 * breath[:, 0]), keeps_feet=True
        )
        rows[0] -= rows[1 + SWAY_ROWS // 2]
        return rows

    def poses(self, shape: Shape, *, keeps_feet: bool = False) -> Floats:
        """(poses, floats): local poses without their scales. The body stays centred where it rests."""
        build, (left, up, forward) = self.build, self.build.frame.T
        parts, kinematics, count = build.parts, build.kinematics, len(shape.rise)
        pitch = shape.pitch + self.pitch
        whole = multiply(
            from_axis_angle(up, shape.yaw),
            multiply(from_axis_angle(left, pitch), from_axis_angle(forward, shape.roll)),
        )
        turns = {joint: whole[:, place] for place, joint in enumerate(build.axis)}
        for tail in parts.tails[1:]:
            main = parts.tails[0]
            turns |= {joint: turns[main[place * len(main) // len(tail)]] for place, joint in enumerate(tail)}
        turns |= {leg[0]: np.tile(IDENTITY, (count, 1)) for leg in parts.legs}
        for root, lift in self.trains.items():
            turns[root] = multiply(
                from_axis_angle(up, shape.yaw[:, len(parts.tails[0]) - 1 if parts.tails else 0]),
                from_axis_angle(left, lift),
            )
        for index, wing in enumerate(parts.wings):
            carrier = next(
                (turns[above] for above in kinematics.carriers(wing[0]) if above in turns), IDENTITY
            )
            for joint, folded in self.folded(wing, 1 - 2 * (index % 2)).items():
                turns[joint] = multiply(
                    carrier,
                    slerp(
                        np.tile(folded, (count, 1)),
                        np.tile(IDENTITY, (count, 1)),
                        np.broadcast_to(shape.spread, count),
                    ),
                )
        held = [leg[0] for leg in parts.legs] or (list(parts.spine) if keeps_feet else build.axis)
        placed = kinematics.place(turns, held)
        drift = np.mean(
            [np.broadcast_to(placed[joint][1] - build.rest[joint], (count, 3)) for joint in held], axis=0
        )
        step = np.outer(shape.rise * build.unit, up) - drift
        shifts = {root: step for root in build.roots if root not in kinematics.leaders}
        if keeps_feet:
            shifts |= {leg[0]: build.rest[leg[0]] - placed[leg[0]][1] - step for leg in parts.legs}
        for index, leg in enumerate(parts.legs if keeps_feet else ()):
            if (
                math.dist(build.homes[index], build.ankles[index]) > 0.05 * build.unit
            ):  # It rests in mid-stride.
                span, still = build.homes[index] - build.rest[leg[0]], np.tile(IDENTITY, (count, 1))
                hinges, glide = reach(build, index, np.tile(span, (count, 1)), still)
                turns |= hinges if build.pegs[index] else hinges | {leg[-1]: still}
                shifts[leg[0]] += glide
        return local_rows(kinematics, turns, shifts, count)
