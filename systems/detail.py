"""Runs level of detail."""

from engine_plugin.components.level_of_detail import LevelOfDetail
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.kernels.records import TransformRecord
from engine_plugin.kernels.world.detail import DetailRow, hold_poses
from engine_plugin.stage import Stage
from engine_plugin.world.cameras import active_camera
from engine_plugin.world.component_table import ComponentTable
from engine_plugin.world.system import System

_AT_ORIGIN = TransformRecord()
_TABLE = ComponentTable(LevelOfDetail, DetailRow, needs=Skeleton)


class DetailSystem(System):
    """Marks the skeletons that blending, layers and the hierarchy will skip. They take turns."""

    stage = Stage.CONTROL
    _SERVES = (LevelOfDetail,)

    _count = 0  # The ticks in which time has passed.

    def _run(self, dt: float) -> None:
        table = self._world.shared(_TABLE)
        if table.members:
            self._count += dt > 0
            camera = active_camera(self._world)
            eye = 0 if camera is None else (camera.transform or _AT_ORIGIN).address
            budget = self._tick.budget
            if dt > 0:
                budget.follow(sum(self._tick.timings.values()))
            hold_poses(table.rows, eye, self._count, dt, budget.thrift)
