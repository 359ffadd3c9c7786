"""Tails, hair and capes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.humanoid import figure_of, joint_index
from engine_plugin.anatomy.vectors import length
from engine_plugin.assets.arrays import ORIGIN, Floats, finite, float_array
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.assets.shapes import Capsule, Plane, Sphere, checked_capsule, checked_plane
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.settings import Setting, VectorSetting
from engine_plugin.kernels.layers import springs
from engine_plugin.kernels.layers.common import LayerRow
from engine_plugin.kernels.layers.spring_contacts import KEPT_SIZE, ContactsRecord, part_chains
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.spring_contacts import contacts_of
from engine_plugin.layers.step import LayerContext, Step
from engine_plugin.tables.shape_table import ShapeTable

_KEPT = springs.BONE  # numbers of a bone's state that last from tick to tick


class SpringChain(Layer):
    """Lets `root`, and all the joints under it, trail behind the pose and swing back. It takes several too.

    `frequency` is the swings a second of the tip: lower is softer. `damping` goes from 0, which rings for
    ever, to 1, which does not overshoot. `drag` makes it stream behind a steady run. `gravity` is an
    acceleration in the world, which also serves as wind. No bone swings beyond `max_angle` from the pose.

    Bones keep `radius` from the entity's `BodyShapes`, unless `collides` is False, and from the `colliders`.
    With `linked`, neighbouring chains hold on to each other, as in a skirt.
    """

    _RECORD = springs.SpringRecord
    _TRAILS = True
    _SHARED = ("_colliders",)
    _ADDED = ("leap_x", "leap_y", "leap_z")

    frequency = Setting(0.01, 1000)
    damping = Setting(0, 1)
    drag = Setting(0, 1e6)
    max_angle = Setting(0, math.pi)
    gravity = VectorSetting()

    def __init__(
        self,
        root: Joint | Sequence[Joint],
        *,
        frequency: float = 1.8,
        damping: float = 0.35,
        drag: float = 0.0,
        gravity: ArrayLike = ORIGIN,
        max_angle: float = math.radians(70),
        weight: float = 1.0,
        radius: float = 0.015,
        collides: bool = True,
        colliders: Iterable[Capsule | Sphere | Plane] = (),
        linked: bool = False,
    ) -> None:
        self._colliders = tuple(
            checked_plane(one) if isinstance(one, Plane) else checked_capsule(one) for one in colliders
        )
        self._radius, self._collides, self._linked = (
            finite(radius, "radius", 0, 1e6),
            bool(collides),
            bool(linked),
        )
        self._kept = Buffer(0, np.float64)  # KEPT_SIZE numbers for each bone, if it meets anything.
        self._roots = (root,) if isinstance(root, str | int | np.integer) else tuple(root)
        if not self._roots:
            raise ValueError("root must name at least one joint")
        self.frequency, self.damping, self.drag = frequency, damping, drag
        self.gravity, self.max_angle, self.weight = gravity, max_angle, weight
        self._states = Buffer(0, np.float64)  # STATE_SIZE numbers for each bone.

    def _arguments(self) -> dict[str, Any]:
        options = {"radius": self._radius, "collides": self._collides, "linked": self._linked}
        return {"root": self._roots, "colliders": self._colliders, **options}

    def reset(self) -> None:
        """Stills the chain. A teleport needs no call: the chain comes along as it is."""
        self._core.settled, self._kept.array[:] = False, 0

    def get_state(self) -> dict[str, Any]:
        return {
            **super().get_state(),
            "bones": self._states.array.reshape(-1, springs.STATE_SIZE)[:, :_KEPT].tolist(),
            **({"contacts": self._kept.array.tolist()} if len(self._kept.array) else {}),
        }

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        self._load_record(state)
        bones = float_array(state.get("bones", math.nan), (None, _KEPT), "the state's bones", np.float64)
        kept = float_array(state.get("contacts", []), (None,), "the state's contacts", np.float64)
        super().set_state(state)
        self._kept = Buffer.of(kept, np.float64)
        self._states = Buffer.of(np.pad(bones, [(0, 0), (0, springs.STATE_SIZE - _KEPT)]), np.float64)

    def _prepare(self, context: LayerContext) -> Step:
        rig = context.rig
        bones = derived(rig, (SpringChain, self._roots), lambda: _measure(rig, self._roots))
        count = len(bones.array) // springs.BONE_SIZE
        if len(self._states.array) != count * springs.STATE_SIZE:
            self._states = Buffer(count * springs.STATE_SIZE, np.float64)
            self.reset()
        longest = float(bones.array[springs.ALONG :: springs.BONE_SIZE].max())  # A snake has no height.
        size = max(rig.humanoid.size, longest)
        plan = springs.ChainRecord.of(count=count, bones=bones, states=self._states, size=size)
        body = context.shapes if self._collides else None
        if not (body or self._colliders or self._linked):
            return Step(springs.swing_chains, plan)
        key = SpringChain, self._roots, body, repr(self._colliders), self._radius, self._linked
        plan.point("contacts", derived(rig, key, lambda: self._contacts(rig, bones, body)))
        if len(self._kept.array) != KEPT_SIZE * count:
            self._kept = Buffer(KEPT_SIZE * count, np.float64)
        plan.point("kept", self._kept)
        return Step(_swing_and_part, plan)

    def _contacts(self, rig: Rig, bones: Buffer, body: ShapeTable | None) -> ContactsRecord:
        """It leaves out the body's capsules on the chain itself."""
        rows = bones.array.reshape(-1, springs.BONE_SIZE)
        own = {
            below for joint in rows[:, springs.JOINT].tolist() for below in figure_of(rig).below(int(joint))
        }
        others = (
            [shape for shape, joint in zip(body.shapes, body.joints, strict=True) if joint not in own]
            if body
            else []
        )
        return contacts_of(
            rig, rows, ShapeTable(rig, [*others, *self._colliders]), self._radius, self._linked
        )


def _swing_and_part(rows: Rows[LayerRow], dt: float) -> None:
    springs.swing_chains(rows, dt)
    part_chains(rows)


def _measure(rig: Rig, roots: tuple[Joint, ...]) -> Buffer:
    figure = figure_of(rig)
    joints = sorted({j for root in roots for j in figure.below(joint_index(rig, root, "SpringChain"))})
    rows: dict[int, int] = {}  # by joint, the row of its bone or of the nearest above it
    bones: list[list[float]] = []
    for joint in joints:
        above, span = rows.get(figure.kinematics.parents[joint], -1), _span(rig, joint)
        rows[joint] = above
        if length(span) > 1e-6 * rig.humanoid.size:
            along = length(span) + (bones[above][springs.ALONG] if above >= 0 else 0)
            tip = np.linalg.pinv(rig.rest_pose.matrices[joint, :3, :3]) @ span
            rows[joint] = len(bones)
            bones.append([joint, above, along, 0.0, *tip])
    if not bones:
        raise ValueError(f"SpringChain found nothing to swing: the bones of {roots!r} have no length")
    table = np.array(bones)
    longest = table[:, springs.ALONG].copy()  # the whole of the chain that each bone is in
    for row, above in reversed(list(enumerate(table[:, springs.ABOVE].astype(int)))):
        if above >= 0:
            longest[above] = max(longest[above], longest[row])
    # Lag goes with one over this squared, so the chain curves instead of tipping over at its root.
    table[:, springs.FIRMNESS] = (longest / table[:, springs.ALONG]) ** 0.75
    return Buffer.of(table, np.float64)


def _span(rig: Rig, joint: int) -> Floats:
    """From a joint to the tip of its bone, in model space at rest."""
    figure = figure_of(rig)
    start = figure.rest[joint]
    if children := figure.children[joint]:
        return np.asarray(figure.rest[children].mean(axis=0) - start)
    skin_points = figure.skin_points[figure.skin_rows(joint)]
    onward = start - figure.rest[figure.kinematics.parents[joint]]
    if len(skin_points) > 3 and length(centre := skin_points.mean(axis=0) - start) > 0.2 * length(
        np.ptp(skin_points, axis=0)
    ):
        return np.asarray(2 * centre)
    return np.asarray(onward)
