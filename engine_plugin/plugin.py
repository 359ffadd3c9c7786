"""Adds the systems to an esper world."""

from typing import Any

import esper

from engine_plugin.assets.arrays import finite
from engine_plugin.components.character_mover import CharacterMover
from engine_plugin.components.follow_camera import FollowCamera
from engine_plugin.components.ragdoll import Ragdoll
from engine_plugin.ecs.database import in_world
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.reminder import note_install
from engine_plugin.kernels.hierarchy import build_palettes
from engine_plugin.kernels.physics.bodies import place_level
from engine_plugin.kernels.physics.casting import cast_rays, find_heights
from engine_plugin.kernels.physics.moving import any_apart, finish_moving, move_characters
from engine_plugin.kernels.physics.tree import build_tree
from engine_plugin.kernels.playback.blending import blend_poses
from engine_plugin.kernels.playback.sampling import advance_players
from engine_plugin.kernels.runtime.compiling import compile_kernels
from engine_plugin.physics.collision_world import CollisionWorld, collision_world_of
from engine_plugin.render.canvas import Canvas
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
from engine_plugin.systems.ragdolls import RagdollSystem
from engine_plugin.systems.render import RenderSystem
from engine_plugin.systems.root_movement import RootMovementSystem
from engine_plugin.systems.sampling import SamplingSystem
from engine_plugin.systems.tick_end import TickEndSystem
from engine_plugin.systems.tick_start import TickStartSystem
from engine_plugin.window import prepare_for_other_host
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.system import System
from engine_plugin.world.tick import Tick, installed

# One tick, in order. Each runs at its `stage`.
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
# Those of `install_gameplay`, each with its priority and the component that it serves.
_GAMEPLAY_SYSTEMS: tuple[tuple[type[System], int, type], ...] = (
    (RagdollSystem, Stage.CONTROL + 60, Ragdoll),
    (MovementSystem, Stage.CONTROL + 50, CharacterMover),
    (RootMovementSystem, Stage.SAMPLING - 50, CharacterMover),
    (FollowCameraSystem, Stage.ATTACHMENTS - 50, FollowCamera),
)
_FIRST, _LAST = -1, min(Stage) - 100
_MOST_THREADS = 256
_HOSTS = "pygame", "moderngl", "glfw"


class Plugin(Canvas):
    """What `install` returns."""

    def __init__(self, threads: int) -> None:
        super().__init__(Tick(WorldIndex(threads)))
        self._processors: list[esper.Processor] = []
        self._add(TickStartSystem(self._tick), _FIRST)
        self._add(TickEndSystem(self._tick, self), _LAST)
        for kind in _SYSTEMS:
            self._add(kind(), kind.stage)
        self._tick.world.unserved = {component: "install_gameplay()" for *_, component in _GAMEPLAY_SYSTEMS}
        self._tick.world.tracker.add_types(*self._tick.world.unserved)

    @property
    @locked
    def timings(self) -> dict[str, float]:
        """The seconds that each of our systems took in the latest tick, by class name.

        "EntityChanges" is the time for finding added and removed components.
        """
        return dict(self._tick.timings)

    @property
    def budget(self) -> float | None:
        """The milliseconds that our systems may take in a tick, or None.

        To keep to it, entities with a `LevelOfDetail` count as further away than they are.
        """
        seconds = self._tick.budget.seconds
        return None if seconds is None else 1000 * seconds

    @budget.setter
    def budget(self, milliseconds: float | None) -> None:
        self._tick.budget.seconds = (
            None if milliseconds is None else finite(milliseconds, "budget", 1e-3) / 1000
        )

    @locked
    def uninstall(self) -> None:
        """Removes our systems from the world that they were installed in. Components keep their state."""
        database = self._tick.world.database
        if database.exists():
            with in_world(database.name):
                for processor in self._processors:
                    if esper.get_processor(type(processor)) is processor:
                        esper.remove_processor(type(processor))
        self._processors.clear()
        self._tick.close()
        self._detach()

    def _use_window(self, window: Any) -> None:
        first = self._drawables is None
        self._attach(window)
        for kind in _DRAWING_SYSTEMS if first else ():
            self._add(kind(), kind.stage)

    def _add(self, processor: esper.Processor, priority: int) -> None:
        esper.add_processor(processor, priority)
        self._processors.append(processor)


@locked
def install(window: Any = None, *, threads: int = 1) -> Plugin:
    """Adds the animation systems to the current esper world, and with a window the drawing ones.

    `window` is pyglet's, pygame's screen, a moderngl context, or True for whichever GL context is current.
    `threads` share the work of large crowds, with the same results as one. A second call in a world
    returns the plugin that is already there, which from then on uses the window that the call gives.
    """
    if threads not in range(1, _MOST_THREADS + 1):
        raise ValueError(f"threads must be a whole number from 1 to {_MOST_THREADS}, not {threads!r}")
    is_pyglet = hasattr(window, "switch_to")
    if is_pyglet and window.context is None:
        raise ValueError("window is closed")
    if window is not None and not is_pyglet:
        if not (window is True or type(window).__module__.startswith(_HOSTS)):
            raise TypeError(
                "window must be a pyglet window, pygame's screen, a moderngl context, True for whichever GL "
                f"context is current, or None, not {window!r}"
            )
        prepare_for_other_host()
    compile_kernels(advance_players, blend_poses, build_palettes)
    note_install()
    existing = installed()
    plugin: Plugin = existing.plugin if existing else Plugin(int(threads))
    if window is not None:
        plugin._use_window(window)
    return plugin


@locked
def install_gameplay(*, floor: float | None = 0.0) -> CollisionWorld:
    """Adds the systems behind `CharacterMover`, `FollowCamera` and the colliders to the current esper world.

    `floor` is the height of an endless level ground, or None. It calls `install()` if the game has not, and
    `plugin.uninstall()` undoes both. A second call only sets the floor.
    """
    plugin = install()
    level = collision_world_of(plugin._tick)
    level.floor = floor
    plugin._tick.world.unserved.clear()
    compile_kernels(
        place_level, build_tree, find_heights, cast_rays, any_apart, move_characters, finish_moving
    )
    for kind, priority, _ in _GAMEPLAY_SYSTEMS:
        if esper.get_processor(kind) is None:
            plugin._add(kind(), priority)
    return level
