"""Breathing, over whatever plays."""

import math

from engine_plugin.anatomy.anatomy import is_creature, parts_of
from engine_plugin.anatomy.humanoid import role_joints
from engine_plugin.assets.arrays import finite
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.breathing import BreathRecord, breathe
from engine_plugin.kernels.runtime.memory import RecordArray
from engine_plugin.kernels.runtime.workers import Threaded
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.pivots import pinned_children, pivot_run
from engine_plugin.layers.step import LayerContext, Step

# Radians of forward pitch at a full breath.
_PITCHES = {"spine": 0.015, "chest": 0.025, "left_shoulder": 0.025, "right_shoulder": 0.025, "neck": -0.02}
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def breath_pitches(rig: Rig) -> dict[str, float]:
    """The roles of this rig that a breath pitches, and how far."""
    body = rig.humanoid
    pitches = {role: pitch for role, pitch in _PITCHES.items() if role in body}
    if "chest" not in body and "upper_chest" in body:
        pitches["upper_chest"] = _PITCHES["chest"]
    elif "chest" not in body and "spine" not in body and "hips" in body:  # a trunk of one joint
        pitches["hips"] = _PITCHES["spine"]
    return pitches


class Breather(Layer):
    """A layer with a breath: b = depth * (sin(2 * rate * t + phase) + 1) / 2."""

    rate = Setting(0, 1000)
    depth = Setting(0, 20)

    def __init__(
        self, *, rate: float = 1.0, depth: float = 1.0, phase: float | None = None, weight: float = 1.0
    ) -> None:
        self.rate, self.depth, self.phase, self.weight = rate, depth, phase, weight

    @property
    def phase(self) -> float | None:
        """In radians. None has one chosen on the next tick, so that a crowd does not breathe in step."""
        return self._core.phase if self._core.phased else None

    @phase.setter
    def phase(self, phase: float | None) -> None:
        self._core.phase = 0.0 if phase is None else finite(phase, "phase", -1e9, 1e9)
        self._core.phased = phase is not None
        if phase is None:
            self._watcher.notify()

    def _choose_phase(self, context: LayerContext) -> None:
        """The layers of one entity breathe together."""
        if not self._core.phased:
            self._core.phase, self._core.phased = context.serial * _GOLDEN_ANGLE % math.tau, True


class Breathing(Breather):
    """Adds a breath to the spine, chest, collars and neck, of which it uses those that exist.

    `rate` and `depth` multiply the usual 19 breaths a minute and their size.
    """

    _RECORD = BreathRecord

    def _prepare(self, context: LayerContext) -> Step:
        plan = derived(context.rig, Breathing, lambda: _plan(context.rig))
        self._choose_phase(context)
        return Step(Threaded(breathe, context.workers), plan)


def _plan(rig: Rig) -> RecordArray:
    pitches = {role_joints(rig)[role]: pitch for role, pitch in breath_pitches(rig).items()}
    if not pitches and is_creature(rig):
        parts = parts_of(rig)
        # Its chest lifts the neck, and the head stays level.
        pitches = dict.fromkeys(parts.spine[-1:], -0.035) | dict.fromkeys(
            [*parts.neck, parts.head or 0][: parts.head is not None], 0.02
        )
    if not pitches:
        rig.humanoid.require("spine", "chest", user="Breathing")
    free = {joint: pinned_children(rig, joint) is not None for joint in pitches}
    return pivot_run(rig, {joint: pitch * free[joint] for joint, pitch in pitches.items()})
