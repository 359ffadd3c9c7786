"""Adds the systems to an esper world."""

from typing import Any

import esper

from engine_plugin.kernels.hierarchy import build_palettes
from engine_plugin.kernels.physics.boxes import find_heights, first_hit, place_boxes
from engine_plugin.kernels.physics.moving import move_characters
from engine_plugin.kernels.playback.blending import blend_poses
from engine_plugin.kernels.playback.sampling import advance_players
from engine_plugin.kernels.runtime.compiling import compile_kernels
from engine_plugin.physics.collision_world import CollisionWorld
from engine_plugin.render.canvas import Canvas, in_world
from engine_plugin.stage import Stage
from engine_plugin.systems.attachments import AttachmentSystem
from engine_plugin.systems.blending import BlendingSystem
from engine_plugin.systems.control import ControlSystem
from engine_plugin.systems.detail import DetailSystem
from engine_plugin.systems.events import EventSystem
from engine_plugin.systems.following import FollowCameraSystem
from engine_plugin.systems.hierarchy import HierarchySystem
from engine_plugin.systems.movement import MovementSystem
from engine_plugin.systems.palette_upload import PaletteUploadSystem
from engine_plugin.systems.procedural import ProceduralSystem
from engine_plugin.systems.render import RenderSystem
from engine_plugin.systems.reporting import ReportingSystem, installed
from engine_plugin.systems.sampling import SamplingSystem
from engine_plugin.systems.system import System
from engine_plugin.world.index import Scene
from engine_plugin.world.reminder import GameplayReminder

# One tick, in order.
_SYSTEMS: tuple[type[System], ...] = (
    DetailSystem,
    ControlSystem,
    SamplingSystem,
    BlendingSystem,
    ProceduralSystem,
    HierarchySystem,
    AttachmentSystem,
    EventSystem,
)
_DRAWING_SYSTEMS: tuple[type[System], ...] = (PaletteUploadSystem, RenderSystem)
_MOVEMENT, _FOLLOWING = Stage.CONTROL + 50, Stage.ATTACHMENTS - 50
_LAST = min(Stage) - 100
_MOST_THREADS = 256


class Plugin(Canvas):
    """What `install` returns."""

    def __init__(self, threads: int) -> None:
        super().__init__(Scene(threads))
        self._processors: list[esper.Processor] = []
        self._add(ReportingSystem(self._scene, self), _LAST)
        for kind in _SYSTEMS:
            self._add(kind(), kind.stage)
        self._scene.shared(GameplayReminder)

    @property
    def timings(self) -> dict[str, float]:
        """The seconds that each of our systems took in the latest tick, by class name.

        "EntityChanges" is the time for finding added and removed components.
        """
        return dict(self._scene.timings)

    def uninstall(self) -> None:
        """Removes our systems from the world that they were installed in. Components keep their state."""
        if self._scene.world in esper.list_worlds():
            with in_world(self._scene.world):
                for processor in self._processors:
                    if esper.get_processor(type(processor)) is processor:
                        esper.remove_processor(type(processor))
        self._processors.clear()
        self._scene.close()
        self._detach()

    def _use_window(self, window: Any) -> None:
        first = self._drawables is None
        self._attach(window)
        for kind in _DRAWING_SYSTEMS if first else ():
            self._add(kind(), kind.stage)

    def _add(self, processor: esper.Processor, priority: int) -> None:
        esper.add_processor(processor, priority)
        self._processors.append(processor)


def install(window: Any = None, *, threads: int = 1) -> Plugin:
    """Adds the animation systems to the current esper world, and with a pyglet window the drawing ones.

    `threads` share the work of large crowds, with the same results as one. A second call in a world
    returns the plugin that is already there, which from then on uses the window that the call gives.
    """
    if threads not in range(1, _MOST_THREADS + 1):
        raise ValueError(f"threads must be a whole number from 1 to {_MOST_THREADS}, not {threads!r}")
    if window is not None and not hasattr(window, "switch_to"):
        raise TypeError(f"window must be a pyglet window or None, not {window!r}")
    if window is not None and window.context is None:
        raise ValueError("window is closed")
    compile_kernels(advance_players, blend_poses, build_palettes)
    existing = installed()
    plugin: Plugin = existing.plugin if existing else Plugin(int(threads))
    if window is not None:
        plugin._use_window(window)
    return plugin


def install_gameplay(*, floor: float | None = 0.0) -> CollisionWorld:
    """Adds the systems behind `CharacterMover`, `BoxCollider` and `FollowCamera` to the current esper world.

    `floor` is the height of an endless level ground, or None. It calls `install()` if the game has not, and
    `plugin.uninstall()` undoes both. A second call only sets the floor.
    """
    plugin = install()
    world = plugin._scene.shared(CollisionWorld)
    world.floor = floor
    plugin._scene.shared(GameplayReminder).needed = False
    compile_kernels(place_boxes, find_heights, first_hit, move_characters)
    for kind, priority in ((MovementSystem, _MOVEMENT), (FollowCameraSystem, _FOLLOWING)):
        if esper.get_processor(kind) is None:
            plugin._add(kind(), priority)
    return world
