"""Hands animation events to the game."""

from engine_plugin.ecs.lock import unlocked
from engine_plugin.playback.events import EVENT_NAMES
from engine_plugin.playback.track import AnimationEvent, track_for
from engine_plugin.stage import Stage
from engine_plugin.world.system import System


class EventSystem(System):
    """Dispatches "animation_marker", "animation_looped" and "animation_finished" with (entity, event)."""

    stage = Stage.EVENTS

    def _run(self, dt: float) -> None:
        tick, database = self._tick, self._world.database
        while tick.events:
            entity, numbering, mixer, (kind, name, track) = tick.events.popleft()
            handlers = database.handlers.get(EVENT_NAMES[kind])
            if not (handlers and database.is_alive(entity)):
                continue
            event = AnimationEvent(kind, name, track_for(mixer, track))
            for reference in list(handlers):
                # An earlier handler may have cleared the world, or gone to another one.
                if not (database.is_current() or tick.enter()) or tick.is_closed:
                    return
                if database.numbering() is numbering and (handler := reference()):
                    try:
                        unlocked(handler, entity, event)
                    except Exception as error:
                        error.add_note(f"In a handler of the {kind} event {name!r} of entity {entity}")
                        self._world.problems.report(error)
