"""The address table of one kind of component, which is all that most systems need."""

import itertools
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.ecs.component import Component, core_of
from engine_plugin.kernels.runtime.memory import Record, declared_fields
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo

_C = TypeVar("_C")
_Row = TypeVar("_Row", bound=Record)


@dataclass(frozen=True, eq=False)
class ComponentTable(Generic[_Row]):
    """Declares a table with a row for each entity that has a `kind`. `world.shared(declaration)` gives it.

    The row's fields are filled by name: `component` with the component's core, `serial` with a number that
    rises for each new row, and the others from the `EntityInfo`.
    """

    kind: type[Component[Any]]
    row: type[_Row]
    needs: type | None = None  # An entity without one gets a warning, and no row.

    def __call__(self, world: WorldIndex) -> AddressTable[_Row, EntityInfo]:
        table: AddressTable[_Row, EntityInfo] = AddressTable(self.row)
        serials = itertools.count(1) if "serial" in declared_fields(self.row) else None

        def entity_changed(entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
            if old is not None and self.kind in old.components:
                table.drop(entity)
            if info is None or self.kind not in info.components:
                return
            if component := usable_component(world, info, self.kind, self.needs):
                serial = {"serial": next(serials)} if serials else {}
                table.put(entity, info, info, component=core_of(component), **serial)

        world.subscribe(entity_changed, self.kind)
        return table


def usable_component(world: WorldIndex, info: EntityInfo, kind: type[_C], needs: type | None) -> _C | None:
    """The entity's component of this kind, if it is its own and the one that it `needs` can be used."""
    component = world.claims.component(info, kind)
    if component is None or needs is None:
        return component
    world.problems.note_missing(info, kind, needs)
    usable = {Skeleton: info.skeleton, AnimationPlayer: info.player}.get(needs, info.components.get(needs))
    return None if usable is None else component


@dataclass(frozen=True, eq=False)
class EntitiesWith:
    """Declares a dict of the entities that have a `kind`, for things that Python serves one by one."""

    kind: type

    def __call__(self, world: WorldIndex) -> dict[int, EntityInfo]:
        found: dict[int, EntityInfo] = {}

        def entity_changed(entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
            if info is not None and self.kind in info.components:
                found[entity] = info
            elif entity in found:
                del found[entity]

        world.subscribe(entity_changed, self.kind)
        return found
