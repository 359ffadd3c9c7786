"""The spring bones and constraints of a VRM file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from engine_plugin.anatomy.humanoid import figure_of
from engine_plugin.anatomy.vectors import length, unit
from engine_plugin.assets.arrays import float_array
from engine_plugin.assets.avatar import SpringBone, SpringCollider
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.ecs.lock import locked
from engine_plugin.kernels.layers import spring_bones
from engine_plugin.kernels.layers.spring_bones import (
    KEPT,
    PLACED_SIZE,
    STATE_SIZE,
    SecondaryPlan,
    SecondaryRecord,
    SpringBoneRecord,
    SpringColliderRecord,
)
from engine_plugin.kernels.runtime.memory import AddressArray, Buffer
from engine_plugin.layers.constraints import constraint_list
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.step import LayerContext, Step

_KINDS = {"outside": spring_bones.OUTSIDE, "inside": spring_bones.INSIDE, "plane": spring_bones.PLANE}


class SecondaryMotion(Layer):
    """Runs the constraints and then the spring bones of `rig.avatar`, after all other layers.

    `spawn` adds one to a model that has any. Pass `SecondaryMotion(weight=0)` to still them.
    """

    _RECORD = SecondaryRecord
    _TRAILS = True
    _NEVER_NEGATIVE = ("step",)

    def __init__(self, *, weight: float = 1.0) -> None:
        self.weight = weight
        self._states, self._count = Buffer(0, np.float64), 0

    def reset(self) -> None:
        """Stills the springs. A teleport needs no call: they come along as they are."""
        self._core.settled = False

    def get_state(self) -> dict[str, Any]:
        tails = self._states.array[: STATE_SIZE * self._count].reshape(-1, STATE_SIZE)[:, :KEPT]
        return super().get_state() | {"tails": np.nan_to_num(tails, posinf=0, neginf=0).tolist()}

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        self._load_record(state)
        tails = float_array(state.get("tails", np.nan), (None, KEPT), "the state's tails", np.float64)
        super().set_state(state)
        self._states = Buffer.of(np.pad(tails, [(0, 0), (0, STATE_SIZE - KEPT)]), np.float64)
        self._count = len(tails)

    def _prepare(self, context: LayerContext) -> Step:
        plan = derived(context.rig, SecondaryMotion, lambda: _plan(context.rig))
        size = STATE_SIZE * plan.bone_count + PLACED_SIZE * plan.collider_count
        if self._count != plan.bone_count:
            self.reset()
        if len(self._states.array) != size:
            self._states = Buffer.of(np.resize(self._states.array, size), np.float64)
        self._count = plan.bone_count
        return Step(spring_bones.move_secondaries, plan, self._states)


def _plan(rig: Rig) -> SecondaryPlan:
    avatar, rows, bones = rig.avatar, dict[int, int](), list[SpringBoneRecord]()
    for bone in sorted(avatar.springs, key=lambda bone: rig.index(bone.joint)):
        record = _bone(rig, bone)
        if record.tail_x or record.tail_y or record.tail_z:
            record.above, rows[record.joint] = rows.get(int(rig.parents[record.joint]), -1), len(bones)
            bones.append(record)
    return SecondaryPlan.of(
        constraints=next(iter(constraint_list(rig, avatar.constraints)), None),
        size=max(rig.humanoid.size, length(np.ptp(figure_of(rig).rest, axis=0))),
        bone_count=len(bones),
        bones=AddressArray(bones),
        collider_count=len(avatar.colliders),
        colliders=AddressArray([_collider(rig, one) for one in avatar.colliders]),
    )


def _bone(rig: Rig, bone: SpringBone) -> SpringBoneRecord:
    joint, rest = rig.index(bone.joint), rig.rest_pose
    if bone.tail is None:
        tail = unit(rest.translations[joint]) * bone.length
    else:
        span = rest.joint_position(bone.tail) - rest.joint_position(joint)
        tail = np.linalg.pinv(rest.matrices[joint, :3, :3]) @ span * (length(span) > 1e-7 * rig.humanoid.size)
    record = SpringBoneRecord.of(
        joint=joint,
        center=-1 if bone.center is None else rig.index(bone.center),
        stiffness=bone.stiffness,
        drag=bone.drag,
        radius=bone.radius,
        collider_count=len(bone.colliders),
        colliders=Buffer.of(bone.colliders, np.int64),
    )
    record.tail_x, record.tail_y, record.tail_z = tail
    record.gravity_x, record.gravity_y, record.gravity_z = bone.gravity
    return record


def _collider(rig: Rig, one: SpringCollider) -> SpringColliderRecord:
    end = np.add(one.start, one.end) if one.kind == "plane" else one.end
    return SpringColliderRecord(rig.index(one.joint), _KINDS[one.kind], one.radius, *one.start, *end)
