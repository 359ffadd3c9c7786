"""What a layer is told of its entity."""

from collections.abc import Iterator

from engine_plugin.components.body_shapes import BodyShapes
from engine_plugin.components.character_mover import CharacterMover
from engine_plugin.ecs.component import core_of
from engine_plugin.layers.step import LayerContext
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo


def context_of(world: WorldIndex, info: EntityInfo, serials: Iterator[int] | None = None) -> LayerContext:
    assert info.rig is not None
    context, mover = LayerContext(info.rig, info.components, serials), info.components.get(CharacterMover)
    context.mover, context.level = core_of(mover) if mover else None, world.level
    context.workers = world.workers
    context.model = info.mesh.model if info.mesh else None
    if holder := info.player or context.model:
        context.clips = holder.clips
    if shapes := info.components.get(BodyShapes):
        world.problems.attempt(info, lambda: setattr(context, "shapes", core_of(shapes).table(context.rig)))
    return context
