"""Which movers walk a world's level."""

from dataclasses import dataclass

from engine_plugin.components.character_mover import CharacterMover
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.kernels.physics.mover import MoverRecord, MoverRow
from engine_plugin.physics.level import Level
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.component_table import usable_component
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo


@dataclass(frozen=True)
class Movers:
    """Declares their table. Each mover also learns where it is, for its `ground_height`."""

    level: Level

    def __call__(self, world: WorldIndex) -> AddressTable[MoverRow, MoverRecord]:
        table: AddressTable[MoverRow, MoverRecord] = AddressTable(MoverRow)

        def entity_changed(entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
            former = table.drop(entity)
            if former and (former.level, former.entity) == (self.level.record.address, entity):
                former.point("level", None)  # No other entity has taken it.
            if info and (component := usable_component(world, info, CharacterMover, Transform)):
                mover = core_of(component)
                world.problems.note_misplaced(info, CharacterMover)
                if old is None:
                    mover.ground_entity = 0  # The number may be of another world.
                mover.entity = entity
                mover.point("transform", info.transform)
                mover.point("level", self.level.record)
                table.put(entity, mover, info, component=mover)

        world.subscribe(entity_changed, CharacterMover)
        return table
