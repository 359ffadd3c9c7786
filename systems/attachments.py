"""Makes entities follow joints."""

from engine_plugin.stage import Stage
from engine_plugin.systems.system import System
from engine_plugin.world.attachments import Sockets


class AttachmentSystem(System):
    """Places every entity that has an Attachment, mounts before riders, after the game's last edits."""

    stage = Stage.ATTACHMENTS

    def __init__(self) -> None:
        super().__init__()
        self._sockets = self._scene.shared(Sockets)

    def _run(self, dt: float) -> None:
        self._sockets.refresh()
        if self._sockets.levels:
            self._sockets.place()
