"""Hands events to the game."""

from engine_plugin.ecs.lock import unlocked
from engine_plugin.playback.events import EVENT_NAMES
from engine_plugin.playback.track import AnimationEvent, track_for
from engine_plugin.stage import Stage
from engine_plugin.world.system import System


class EventSystem(System):
    """Dispatches "animation_marker", "animation_looped" and "animation_finished" with (entity, event).

    The events of our other systems go out here too.
    """

    stage = Stage.EVENTS

    def _run(self, dt: float) -> None:
        tick, database = self._tick, self._world.database
        while tick.events:
            entity, numbering, source, event = tick.events.popleft()
            handlers = database.handlers.get(source if isinstance(source, str) else EVENT_NAMES[event[0]])
            if not (handlers and database.is_alive(entity)):
                continue
            if not isinstance(source, str):
                event = AnimationEvent(event[0], event[1], track_for(source, event[2]))
            for reference in list(handlers):
                # An earlier handler may have cleared the world, or gone to another one.
                if not (database.is_current() or tick.enter()) or tick.is_closed:
                    return
                if database.numbering() is numbering and (handler := reference()):
                    try:
                        unlocked(handler, entity, event)
                    except Exception as error:
                        what = (
                            repr(source)
                            if isinstance(source, str)
                            else f"the {event.kind} event {event.name!r}"
                        )
                        error.add_note(f"In a handler of {what} of entity {entity}")
                        self._world.problems.report(error)
