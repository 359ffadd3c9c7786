"""The layer through which a `Ragdoll` poses its body."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from engine_plugin.anatomy.humanoid import joint_index
from engine_plugin.anatomy.segments import Body, body_of
from engine_plugin.assets.arrays import Floats, as_vector, float_array
from engine_plugin.assets.clip import Clips
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.ecs.lock import locked
from engine_plugin.kernels.layers import ragdoll
from engine_plugin.kernels.layers.ragdoll import (
    BODY_SIZE,
    SEGMENT_SIZE,
    SEGMENTS_START,
    STANDING,
    DollRecord,
    RagdollRecord,
    SegmentsRecord,
)
from engine_plugin.kernels.records import SkeletonRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.types import Address
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.rises import Rise, rises_of
from engine_plugin.layers.step import LayerContext, Step
from engine_plugin.playback.cue import ClipKey
from engine_plugin.tables.rig_table import rig_table
from engine_plugin.tables.shape_table import ShapeTable, fitted_table

_POSES = "before", "latest", "start"


class Blow(NamedTuple):
    """A push that waits for the next tick. All is in the world."""

    fells: bool
    impulse: tuple[float, ...]
    joint: Joint | None
    point: tuple[float, ...] | None


class Doll(Layer):
    """The attributes that are declared here are there once it is bound. `poses` are the `link`'s three."""

    _RECORD = RagdollRecord
    _NEVER_NEGATIVE = ("phase", "time", "calm", "tired", "known", "gap", "waited", "rise", "rise_start")

    rig: Rig
    body: Body
    shapes: ShapeTable
    clips: Clips
    plan: SegmentsRecord

    def __init__(self, named: Sequence[ClipKey] | None) -> None:
        self.named, self.link = named, DollRecord()
        self.blows: list[Blow] = []
        self.wants_up = False
        self.memory, self.poses = Buffer(0, np.float64), [Buffer(0) for _ in _POSES]

    @property
    def record(self) -> RagdollRecord:
        found: RagdollRecord = self._core
        return found

    @property
    def segments(self) -> Floats:
        """A view of the memory, with a row for each."""
        return self.memory.array[SEGMENTS_START:].reshape(-1, SEGMENT_SIZE)

    def rises(self) -> list[Rise]:
        return rises_of(self.rig, self.body, self.clips, self.named)

    def segment_of(self, joint: Joint | None) -> int:
        """The place of the one that carries a joint. That of None is the chest."""
        return (
            self.body.chest
            if joint is None
            else max(self.body.owners[joint_index(self.rig, joint, "Ragdoll")], 0)
        )

    def read(self, skeleton: Address, transform: Address) -> tuple[Floats, Floats]:
        """The rotation and the place of each segment, in the world or for the Transform 0 in model space."""
        rows = np.empty((len(self.body.segments), BODY_SIZE))
        ragdoll.read_segments(self.link.address, skeleton, transform, rows.ravel())
        return rows[:, :4], rows[:, 4:]

    def capture(self, transform: Address) -> None:
        """Takes the segments from the latest pose, as their deltas of nothing."""
        (turns, places), own = self.read(self.link.latest, transform), self.segments
        own[:, ragdoll.TURN : ragdoll.OFFSET] = turns
        own[:, ragdoll.OFFSET : ragdoll.DELTA] = (
            places - places[[max(s.parent, 0) for s in self.body.segments]]
        )
        own[:, ragdoll.DELTA : ragdoll.PLACE], own[:, ragdoll.PLACE : ragdoll.CALM_DELTA] = (
            (0, 0, 0, 1),
            places,
        )
        own[:, ragdoll.HINGE :], self.record.is_flinching, self.link.is_stale = 0, False, False

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = type(self)(self.named)
        twin.set_state(self.get_state())
        return twin

    def get_state(self) -> dict[str, Any]:
        blows = [
            [blow.fells, list(blow.impulse), blow.joint, blow.point and list(blow.point)]
            for blow in self.blows
        ]
        own = {"memory": self.memory.array.tolist(), "poses": [pose.array.tolist() for pose in self.poses]}
        return super().get_state() | own | {"attributes": {}, "blows": blows, "wants_up": self.wants_up}

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        if self._load_record(state).phase > ragdoll.RISING:
            raise ValueError(f"it has no phase {state['phase']}")
        memory = Buffer.of(float_array(state["memory"], (None,), "memory", np.float64), np.float64)
        poses = [
            Buffer.of(pose, np.float32) for pose in float_array(state["poses"], (len(_POSES), None), "poses")
        ]
        blows = [
            Blow(bool(fells), as_vector(impulse, "impulse"), joint, point and as_vector(point, "point"))
            for fells, impulse, joint, point in state["blows"]
        ]
        wants_up = bool(state["wants_up"])
        super().set_state(state)
        self.link.point("plan", None)  # Nothing reads the memory until it has been checked against a rig.
        self.memory, self.poses, self.blows, self.wants_up = memory, poses, blows, wants_up
        self.link.has_bodies, self.link.is_wanted, self.link.is_stale = False, True, False

    def _attach(self, context: LayerContext) -> None:
        """A memory that does not fit the rig is dropped, and the body then stands."""
        rig, link = context.rig, self.link
        link.point("plan", None)
        body, table = body_of(rig, "Ragdoll"), rig_table(rig)
        shapes = context.shapes or fitted_table(rig)
        for key in self.named or ():
            rises_of(rig, body, context.clips, [key])
        size = SEGMENTS_START + SEGMENT_SIZE * len(body.segments)
        is_other = hasattr(self, "rig") and not rig.matches(self.rig)
        if is_other or (len(self.memory.array), len(self.poses[0].array)) != (size, table.pose_size):
            self.memory, self.poses = (
                Buffer(size, np.float64),
                [Buffer.of(table.rest.array, np.float32) for _ in _POSES],
            )
            self.record.phase, self.record.known, link.has_bodies = STANDING, 0, False
        link.has_bodies &= shapes is getattr(self, "shapes", None) and body is getattr(self, "body", None)
        self.rig, self.body, self.shapes, self.clips = rig, body, shapes, context.clips
        for name, pose in zip(_POSES, self.poses, strict=True):
            link.point(name, SkeletonRecord.of(rig=table.record, pose=pose, moved=-1))
        rises = self.rises() if self.record.phase == ragdoll.RISING else []
        link.point("rise", rises[self.record.rise] if self.record.rise < len(rises) else None)
        link.point("memory", self.memory)
        link.point("shapes", shapes)
        link.point("level", context.level)
        self.plan = derived(rig, SegmentsRecord, lambda: _plan(rig, body))
        link.point("plan", self.plan)

    def _prepare(self, context: LayerContext) -> Step:
        self._attach(context)
        return Step(ragdoll.pose_ragdolls, link=self.link)


def rigid_bodies(body: Body) -> list[int]:
    """For each segment, the number of the rigid body that it is a part of."""
    numbers: list[int] = []
    for segment in body.segments:
        numbers.append(numbers[segment.parent] if segment.kind == "welded" else max(numbers, default=-1) + 1)
    return numbers


def _plan(rig: Rig, body: Body) -> SegmentsRecord:
    joints, rest = [segment.joint for segment in body.segments], body.kinematics.rest
    columns = (
        joints,
        [max(segment.parent, 0) for segment in body.segments],
        rigid_bodies(body),
        np.argsort(joints),
    )
    tops = np.flatnonzero(rig.parents < 0)
    plan = SegmentsRecord.of(
        count=len(joints),
        segments=Buffer.of(np.column_stack(columns), np.int64),
        top_count=len(tops),
        tops=Buffer.of(tops, np.int64),
        size=body.size,
    )
    plan.hips_x, plan.hips_y, plan.hips_z = rest[joints[0]]
    return plan
