"""Hands animation events to the game."""

from engine_plugin.ecs.lock import unlocked
from engine_plugin.stage import Stage
from engine_plugin.world.system import System


class EventSystem(System):
    """Dispatches "animation_marker", "animation_looped" and "animation_finished" with (entity, event)."""

    stage = Stage.EVENTS

    def _run(self, dt: float) -> None:
        tick, database = self._tick, self._world.database
        while tick.events:
            name, entity, numbering, event = tick.events.popleft()
            if not database.is_alive(entity):
                continue
            for reference in list(database.handlers.get(name, ())):
                # An earlier handler may have cleared the world, or gone to another one.
                if not (database.is_current() or tick.enter()) or tick.is_closed:
                    return
                if database.numbering() is numbering and (handler := reference()):
                    try:
                        unlocked(handler, entity, event)
                    except Exception as error:
                        error.add_note(
                            f"In a handler of the {event.kind} event {event.name!r} of entity {entity}"
                        )
                        self._world.problems.report(error)
