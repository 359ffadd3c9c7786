"""The gaits of a creature that has no clips, by how many legs it has. Lengths are in the build's units."""

import math
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.build import Build
from engine_plugin.assets.arrays import Floats
from engine_plugin.layers.creature_poser import CreaturePoser, Shape

_PHASES = 32
_SNAKE_WAVES, _SNAKE_SWING, _SNAKE_PROGRESS = 1.8, 0.9, 0.81  # The last follows from the swing, in radians.


class Pattern(NamedTuple):
    name: str
    speed: float  # That of a person who is as hurried, in metres a second.
    stride: float
    duty: float
    lift: float
    crouch: float
    phases: tuple[float, ...]  # On four legs: of the left and right front foot, and then the hind.


WALK = Pattern("walk", 1.25, 1.4, 0.63, 0.12, 0.02, (0, 0.5, -0.25, 0.25))
TROT = Pattern("trot", 2.9, 2.15, 0.4, 0.22, 0.04, (0, 0.5, -0.5, 0))
GALLOP = Pattern("gallop", 4.4, 3.1, 0.28, 0.32, 0.07, (0, 0.15, -0.52, -0.38))


def patterns(build: Build, *, runs: bool) -> tuple[Pattern, ...]:
    if not runs:
        return (WALK,)
    return (
        (TROT, GALLOP)
        if len(build.parts.legs) == 4 and not any(build.sprawls)
        else (TROT._replace(name="run"),)
    )


def foot_phases(count: int, pattern: Pattern) -> Floats:
    """On other than four legs, two groups take turns, with a ripple from the back to the front."""
    rows, sides = np.divmod(np.arange(count), 2)
    return np.array(pattern.phases) if count == 4 else np.asarray((rows + sides) % 2 / 2 - 0.05 * rows)


def trunk_rows(poser: CreaturePoser, pattern: Pattern) -> Floats:
    """A cycle, whose phase 0 is the middle of the first leg's stance."""
    build, phase = poser.build, np.arange(_PHASES)[:, None] / _PHASES
    tail, trunk, neck, head = poser.tail, poser.trunk, poser.neck, poser.head
    body, legs, is_low = (tail == 0) * (1 - neck), len(build.parts.legs), any(build.sprawls)

    def wave(peak: Floats | float, cycles: int = 1) -> Floats:
        return np.cos(2 * np.pi * cycles * (phase - peak))

    steady = 1 - 0.8 * head  # The head keeps its eyes level.
    if pattern is GALLOP:
        # The back arches as the hind feet come forward, and the nose dips over the front ones.
        pitch = steady * (0.1 * wave(0.12) + 0.2 * trunk * wave(0.3) * (tail == 0) + 0.15 * neck)
        pitch = pitch + tail * (0.2 + 0.3 * wave(0.3 + 0.4 * tail)) - 0.7 * poser.droop
        return poser.poses(Shape(0 * pitch, pitch, 0 * pitch, 0.055 * wave(0.8)[:, 0] - pattern.crouch))
    runs = pattern.duty < 0.5
    # On two legs the tail swings against the hips, as a counterweight. A lizard's whole body bends.
    sway, weave = (0.1, 0.0) if legs == 2 else (0.0, 0.3 if is_low and legs == 4 else 0.06 * (legs == 4))
    yaw = body * (weave * trunk * wave(0.25) - sway * wave(0.75)) * (0.6 if runs else 1)
    yaw = yaw + tail * (0.08 if legs > 4 else 0.28) * wave(0.75 + 0.3 * tail)
    nod = (0.16 if legs == 2 else 0.05 * (not is_low)) * wave(0.1, 2)
    pitch = np.sqrt(neck) * (1 - head) * (nod + 0.12 * runs * (not is_low)) + tail * (
        0.12 * runs + 0.06 * wave(0.15 * tail, 2)
    )
    pitch -= 0.3 * runs * poser.droop
    roll = body * (0.07 if legs == 2 else 0.025) * wave(0)
    bounce = (-0.03 if runs else 0.012) * wave(0, 2)[:, 0]
    return poser.poses(
        Shape(yaw, pitch, roll, bounce * (0.4 if is_low else 1) + pattern.crouch * (3 if is_low else -1))
    )


def wave_rows(poser: CreaturePoser) -> tuple[Floats, float]:
    """A cycle of a body without legs, and its stride. A snake slides along its own track."""
    build, phase = poser.build, np.arange(_PHASES)[:, None] / _PHASES
    whole = float(build.along[-1]) or build.unit
    back = 1 - build.along / whole
    if build.is_fish:
        waves, swing, stride = 0.9, 0.09 + 0.6 * back**2, 0.7 * whole
    else:
        waves = min(_SNAKE_WAVES, len(build.axis) / 6)
        swing, stride = _SNAKE_SWING * np.clip(0.3 + 7 * back, 0, 1), _SNAKE_PROGRESS * whole / waves
    yaw = swing * np.sin(math.tau * (phase - waves * back))
    return poser.poses(Shape(yaw, 0 * yaw, 0 * yaw, np.zeros(_PHASES))), stride / build.unit


def leap_rows(poser: CreaturePoser) -> Floats:
    """Rising, at the top, and falling. Wings open."""
    tip = np.array([[-0.25], [0.0], [0.2]])
    pitch = tip * (1 - poser.neck) + 0.25 * poser.tail
    return poser.poses(Shape(0 * pitch, pitch, 0 * pitch, np.zeros(3), np.array([0.5, 0.9, 1.0])))
