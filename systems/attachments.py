"""Makes entities follow joints."""

from engine_plugin.components.attachment import Attachment
from engine_plugin.stage import Stage
from engine_plugin.world.attachments import AttachmentGraph
from engine_plugin.world.system import System


class AttachmentSystem(System):
    """Places every entity that has an Attachment, mounts before riders, after the game's last edits."""

    stage = Stage.ATTACHMENTS
    _SERVES = (Attachment,)

    def _run(self, dt: float) -> None:
        graph = self._world.shared(AttachmentGraph)
        graph.refresh()
        graph.place(1, graph.deepest)
