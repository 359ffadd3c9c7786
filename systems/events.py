"""Hands animation events to the game."""

import esper

from engine_plugin.playback.events import EVENT_NAMES
from engine_plugin.stage import Stage
from engine_plugin.systems.system import System


class EventSystem(System):
    """Dispatches "animation_marker", "animation_looped" and "animation_finished" with (entity, event)."""

    stage = Stage.EVENTS

    def _run(self, dt: float) -> None:
        scene = self._scene
        if not scene.eventful:
            return
        waiting = [
            (a.entity, event) for a in scene.eventful if a.player for event in a.player._mixer.events()
        ]
        scene.eventful.clear()
        for entity, event in waiting:
            # An earlier handler may have deleted the entity, or gone to another world.
            if esper.entity_exists(entity) and esper.current_world == scene.world:
                try:
                    esper.dispatch_event(EVENT_NAMES[event.kind], entity, event)
                except Exception as error:
                    error.add_note(
                        f"In a handler of the {event.kind} event {event.name!r} of entity {entity}"
                    )
                    scene.report(error)
