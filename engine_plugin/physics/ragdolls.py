"""A world's ragdolls. Python acts for one only when it is struck, comes to rest or gets up."""

import bisect
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.anatomy import axes_of
from engine_plugin.assets.quaternions import rotate
from engine_plugin.components.ragdoll import STATES, Ragdoll
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.kernels.layers.ragdoll import (
    ANCHOR,
    CALM_TIME,
    FALLING,
    LYING,
    RISING,
    STANDING,
    TIRING,
    RagdollRow,
    find_wanted,
    take_bodies,
)
from engine_plugin.kernels.physics.bodies import TRANSFORM_SIZE
from engine_plugin.kernels.records import SkeletonRecord, TransformRecord
from engine_plugin.layers.doll import Blow, Doll, rigid_bodies
from engine_plugin.physics.blows import flinch, shares_of
from engine_plugin.physics.level import level_of
from engine_plugin.physics.linkage import linkage_of, way_clear
from engine_plugin.physics.obstacles import Obstacles
from engine_plugin.physics.rapier import Assembly, Simulation, read_bodies
from engine_plugin.physics.rising import start_rising
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.component_table import usable_component
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo
from engine_plugin.world.tick import Tick

RAGDOLL = "ragdoll"
_TOPPLE = 1.1  # In radians a second.
_PATIENCE = 4.0  # One that never comes to rest, as on a lift, gets up after these seconds.


class _Member(NamedTuple):
    info: EntityInfo
    doll: Doll
    skeleton: SkeletonRecord
    transform: TransformRecord


class Ragdolls:
    """It outlasts a rebuilding of the world's index, which only its table belongs to."""

    def __init__(self, tick: Tick) -> None:
        self._tick, self._simulation = tick, Simulation()
        self._obstacles = Obstacles(self._simulation, level_of(tick))
        self._members: dict[int, _Member] = {}
        self._limp: dict[int, Assembly] = {}
        self._awake: AddressTable[RagdollRow, Assembly] = AddressTable(RagdollRow)
        self._awake_count = 0  # That of rigid bodies, after the latest step.
        self._has_level = False
        tick.on_close.append(self._drop_all)

    def run(self, dt: float) -> None:
        table = self._tick.world.shared(self._table)
        if (
            table.members and not self._has_level
        ):  # Copying a large mesh belongs to loading, not to the first fall.
            self._has_level = True
            self._obstacles.update(self._members, at_once=True)
        wanted, was_idle = np.empty(len(table), np.int64), not self._limp
        for row in wanted[: find_wanted(table.rows, wanted)].tolist():
            self._tick.world.problems.attempt(table.members[row].info, self._serve, table.members[row])
        if not self._limp or dt < 1e-6:
            return
        if (
            self._obstacles.update(self._members, at_once=was_idle)
            or self._awake.members
            or self._awake_count
        ):
            self._simulation.step(dt)
            self._notice_waking()
            take_bodies(self._awake.rows, read_bodies(self._awake.members), dt)

    def _table(self, world: WorldIndex) -> AddressTable[RagdollRow, _Member]:
        table: AddressTable[RagdollRow, _Member] = AddressTable(RagdollRow)

        def entity_changed(entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
            table.drop(entity)
            ragdoll = info and usable_component(world, info, Ragdoll, Skeleton)
            if info and ragdoll:
                world.problems.note_missing(info, Ragdoll, Transform)
            if not (info and ragdoll and info.skeleton and info.transform):
                self._drop(entity)
                return
            member, former = (
                _Member(info, core_of(ragdoll), info.skeleton, info.transform),
                self._members.get(entity),
            )
            if not former or any(a is not b for a, b in zip(former[1:], member[1:], strict=True)):
                self._drop(entity)
                member.doll.link.has_bodies = False
            self._members[entity] = member
            table.put(entity, member, info, layer=member.doll.record, doll=member.doll.link)

        world.subscribe(entity_changed, Ragdoll)
        for entity in [entity for entity in self._members if table.get(entity) is None]:
            self._drop(entity)
        return table

    def _drop(self, entity: int) -> None:
        self._stiffen(entity)
        if member := self._members.pop(entity, None):
            member.skeleton.is_down = False

    def _drop_all(self) -> None:
        for entity in list(self._members):
            self._drop(entity)

    def _stiffen(self, entity: int) -> None:
        self._awake.drop(entity)
        if assembly := self._limp.pop(entity, None):
            assembly.remove()
            self._awake_count += 1  # What has lain on it wakes in the next step.

    def _serve(self, member: _Member) -> None:
        (info, doll, skeleton, transform), record, link = member, member.doll.record, member.doll.link
        placement = np.frombuffer(memoryview(transform), np.float64)
        if not (
            link.plan
            and record.known
            and np.abs(placement).max() < 1e7
            and np.abs(placement[7:]).min() > 1e-6
        ):
            # It waits for a pose and a Transform that rigid bodies can be made from.
            self._stiffen(info.entity)
            link.has_bodies = link.is_simulated = False
            return
        blows, doll.blows, link.is_wanted = doll.blows, [], False
        if record.phase == RISING and (
            not link.rise or record.rise_start + record.time >= doll.rises()[record.rise].record.duration
        ):
            self._enter(member, STANDING)
        falls = record.phase in (STANDING, RISING) and any(blow.fells for blow in blows)
        if falls or (
            record.phase in (FALLING, LYING) and not (link.has_bodies and info.entity in self._limp)
        ):
            self._go_limp(member, blows if falls else None)
        elif record.phase in (STANDING, RISING):
            self._stiffen(info.entity)
            link.has_bodies = False
        for blow in blows:
            self._strike(member, blow)
        is_settling = record.phase == FALLING and self._settle(member)
        if doll.wants_up and (record.phase == LYING or (record.phase == FALLING and record.time > _PATIENCE)):
            self._stiffen(info.entity)
            doll.wants_up = link.has_bodies = False
            start_rising(doll, transform)
        doll.wants_up &= record.phase == FALLING
        link.is_simulated = info.entity in self._limp
        link.is_wanted, skeleton.is_down = doll.wants_up or is_settling, record.phase != STANDING

    def _settle(self, member: _Member) -> bool:
        """Whether it is at rest and waits to fall asleep."""
        record, assembly = member.doll.record, self._limp[member.info.entity]
        if (tired := bisect.bisect_left(TIRING, record.time)) != record.tired:
            record.tired = tired
            assembly.tire(tired)
        assembly.set_drowsy(record.calm >= CALM_TIME)
        if assembly.is_drowsy and assembly.is_asleep:
            self._awake.drop(member.info.entity)
            self._enter(member, LYING)
        return assembly.is_drowsy and record.phase == FALLING

    def _go_limp(self, member: _Member, blows: list[Blow] | None) -> None:
        """Without `blows`, it has been limp before."""
        info, doll, _, transform = member
        placement, topple = np.frombuffer(memoryview(transform), np.float64), 0.0
        if blows is not None:
            push = np.sum([blow.impulse for blow in blows], axis=0) @ rotate(
                placement[3:7], axes_of(doll.rig)[:, 0]
            )
            topple = -_TOPPLE if push > 0 else _TOPPLE
        self._stiffen(info.entity)
        doll.capture(transform.address)
        shift = way_clear(doll, transform, level_of(self._tick).placed(), info.entity)
        doll.record.shift_x, doll.record.shift_y, doll.record.shift_z = shift
        linkage = linkage_of(doll, transform, topple, shift)
        self._limp[info.entity] = Assembly(self._simulation, linkage, doll.record.collides_with)
        doll.memory.array[ANCHOR : ANCHOR + TRANSFORM_SIZE], doll.link.has_bodies = placement, True
        self._wake(info.entity)

    def _wake(self, entity: int) -> None:
        (info, doll, *_), assembly = self._members[entity], self._limp[entity]
        doll.record.phase, doll.record.time, doll.record.calm = FALLING, 0.0, 0.0
        assembly.set_drowsy(False)
        if doll.record.tired:
            doll.record.tired = 0
            assembly.tire(0)
        self._awake.put(
            entity,
            assembly,
            info,
            layer=doll.record,
            doll=doll.link,
            plan=doll.plan,
            bodies=len(assembly.bodies),
        )

    def _strike(self, member: _Member, blow: Blow) -> None:
        doll, assembly = member.doll, self._limp.get(member.info.entity)
        if assembly is None:
            flinch(doll, blow, member.transform)
        elif any(blow.impulse):
            struck = rigid_bodies(doll.body)[doll.segment_of(blow.joint)]
            for part, impulse in enumerate(
                shares_of(doll, blow, assembly.masses(), member.transform).tolist()
            ):
                assembly.push(part, impulse, blow.point if part == struck else None)
            self._wake(member.info.entity)

    def _notice_waking(self) -> None:
        """Those that sleep are asked only when the number of moving bodies has changed."""
        count, self._awake_count = self._awake_count, self._simulation.awake_count
        for entity, assembly in self._limp.items() if count != self._awake_count else ():
            if self._awake.get(entity) is None and not assembly.is_asleep:
                self._wake(entity)

    def _enter(self, member: _Member, phase: int) -> None:
        member.doll.record.phase, database = phase, self._tick.world.database
        if database.handlers.get(RAGDOLL):
            self._tick.events.append((member.info.entity, database.numbering(), RAGDOLL, STATES[phase]))
