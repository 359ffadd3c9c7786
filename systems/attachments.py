"""Makes entities follow joints."""

from engine_plugin.components.attachment import Attachment
from engine_plugin.components.grip import Grip
from engine_plugin.stage import Stage
from engine_plugin.world.attachments import AttachmentGraph
from engine_plugin.world.system import System


class AttachmentSystem(System):
    """Places each entity with an Attachment or a Grip, mounts before riders, after the game's last edits."""

    stage = Stage.ATTACHMENTS
    _SERVES = Attachment, Grip

    def _run(self, dt: float) -> None:
        graph = self._world.shared(AttachmentGraph)
        graph.refresh()
        graph.place(1, graph.deepest)
