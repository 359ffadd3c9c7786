"""Runs procedural layers."""

from engine_plugin.components.attachment import Attachment
from engine_plugin.components.grip import Grip
from engine_plugin.stage import Stage
from engine_plugin.world.attachments import AttachmentGraph
from engine_plugin.world.layer_schedule import HOLDERS, LayerSchedule
from engine_plugin.world.system import System


class ProceduralSystem(System):
    """Applies every entity's layers in order. All layers of one kind and place run in one call.

    A mount's layers run, and its riders are placed, before the riders' own layers.
    """

    stage = Stage.PROCEDURAL
    _SERVES = *HOLDERS, Attachment, Grip

    def _run(self, dt: float) -> None:
        graph, schedule = self._world.shared(AttachmentGraph), self._world.shared(LayerSchedule)
        graph.refresh()
        schedule.refresh()
        # The `bind` of a game's layer may have changed the world.
        if schedule.calls and not self._tick.enter():
            return
        placed, database = 0, self._world.database
        for call in schedule.calls:
            key = call.key
            if key.order.depth > placed or key.target_depth:
                graph.place(placed + 1, max(key.order.depth, key.target_depth))
                placed = key.order.depth
            try:
                numbering = database.numbering()
                if (events := call.run(dt)) and database.handlers.get(events.name):
                    self._tick.events += (
                        (entity, numbering, events.name, value) for entity, value in events.values
                    )
            except Exception as error:  # It comes from the game's own code.
                error.add_note(f"While applying the layer {key.kind.__name__}")
                self._world.problems.report(error)
            if key.calls_game and not self._tick.enter():
                return
        if graph.deepest > placed:
            graph.place(placed + 1, graph.deepest)
