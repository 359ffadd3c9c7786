"""Runs level of detail."""

from engine_plugin.components.camera import Camera, newest_active
from engine_plugin.components.level_of_detail import LevelOfDetail
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.transform import Transform
from engine_plugin.kernels.runtime.memory import address_of
from engine_plugin.kernels.world.detail import DETAIL_COLUMNS, hold_poses
from engine_plugin.stage import Stage
from engine_plugin.systems.system import System
from engine_plugin.world.address_table import Roster
from engine_plugin.world.index import Actor


class DetailSystem(System):
    """Marks the skeletons that blending, layers and the hierarchy will skip. They take turns."""

    stage = Stage.CONTROL

    def __init__(self) -> None:
        super().__init__()
        self._roster: Roster[Actor] = Roster(DETAIL_COLUMNS)
        self._cameras: dict[int, tuple[Camera, Transform | None]] = {}
        self._origin = Transform()
        self._tick = self._joined = 0
        self._scene.subscribe(self, LevelOfDetail, Camera)

    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        self._cameras.pop(entity, None)
        if (old := self._roster.drop(entity)) and old.skeleton:
            old.skeleton._record.held = False
        if actor is None:
            return
        if Camera in actor.components:
            self._cameras[entity] = actor.components[Camera], actor.transform
        if detail := self._scene.claim(actor, LevelOfDetail):
            if actor.skeleton is None:
                self._scene.note_missing(actor, LevelOfDetail, Skeleton)
                return
            detail._record.interval = 0
            self._joined += 1
            place, shown = actor.transform or self._origin, actor.mesh._address if actor.mesh else 0
            row = address_of(detail._record), actor.skeleton._address, place._address, shown, self._joined
            self._roster.put(entity, actor, row)

    def _run(self, dt: float) -> None:
        if self._roster.members:
            self._tick += dt > 0
            camera = newest_active(self._cameras)
            eye = (camera[1] or self._origin)._address if camera else 0
            hold_poses(self._roster.table, eye, self._tick, dt == 0)
