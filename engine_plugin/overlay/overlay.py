"""The overlay."""

from typing import Any

import esper
import numpy as np

from engine_plugin.assets.arrays import finite
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.body_shapes import BodyShapes
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.database import Components, add_processor, in_world, remove_processor
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.settings import entity_or_none
from engine_plugin.overlay import marks
from engine_plugin.overlay.history import History
from engine_plugin.overlay.keys import HINT, Keys
from engine_plugin.overlay.panel import panel_of
from engine_plugin.overlay.pausing import Gate
from engine_plugin.overlay.report import Report, report_on
from engine_plugin.plugin import Plugin, install
from engine_plugin.render.canvas import draw_picture, pixel_ratio, viewport_width
from engine_plugin.world.layer_schedule import HOLDERS
from engine_plugin.world.tick import current_tick

_FIRST, _LAST = 10**9, -(10**6)
_ROOMY, _SMALLEST = 900, 0.77  # In a viewport of fewer pixels the panel shrinks, down to this share.


class Overlay:
    """What `show_overlay` returns. `entity` is the character that it shows."""

    def __init__(self, plugin: Plugin, entity: int | None, seconds: float) -> None:
        self._plugin, self._tick, self.entity = plugin, current_tick("show_overlay"), entity
        self._history, self._gate = History(self._tick.world, seconds), Gate()
        add_processor(self._gate, _FIRST)
        add_processor(_Recorder(self), _LAST)
        self._tick.on_draw.append(self._draw)
        self._tick.on_present.append(self._return)
        self._tick.on_close.append(self.close)
        window = self._tick.window
        has_keys = hasattr(window, "push_handlers")
        self._keys = Keys(window, self._choose_next, self._toggle, self.step) if has_keys else None

    @property
    def paused(self) -> bool:
        """While it is set, no processor of this world runs. Clearing it returns to the present."""
        return self._gate.is_shut

    @paused.setter
    @locked
    def paused(self, paused: bool) -> None:
        self._gate.is_shut, self._gate.passes = bool(paused), 0
        if not paused:
            self._history.show(0)

    @property
    def shares(self) -> dict[str, float]:
        """How much of the shown pose each clip and stance gives. An additive clip is named with a "+"."""
        found: dict[str, float] = {}
        for name, share, is_added in report.shares if (report := self._report()) else ():
            found["+" * is_added + name] = found.get("+" * is_added + name, 0) + share
        return found

    @locked
    def step(self, ticks: int = 1) -> None:
        """Pauses, and goes so many ticks forward, or back for a negative number.

        The past is only shown. From the present on, the next calls of `esper.process` run.
        """
        wanted, self._gate.is_shut = self._history.back - int(finite(ticks, "ticks", -1e9, 1e9)), True
        self._history.show(wanted)
        self._gate.passes = self._gate.passes + -wanted if wanted < 0 else 0

    @locked
    def close(self) -> None:
        """Switches it off, and lets the game go on."""
        if self._tick.kept.get(Overlay) is not self:
            return
        self.paused = False
        self._gate.open()
        del self._tick.kept[Overlay]
        self._tick.on_draw.remove(self._draw)
        self._tick.on_present.remove(self._return)
        if not self._tick.is_closed:
            self._tick.on_close.remove(self.close)
        if self._keys:
            self._keys.close()
        if self._tick.world.database.exists():
            with in_world(self._tick.world.database.name):
                remove_processor(Gate)
                remove_processor(_Recorder)

    def _characters(self) -> list[int]:
        """Scenery and props have a Skeleton too, and count only where there is nothing else."""
        database = self._tick.world.database
        everyone = sorted(database.by_type.get(Skeleton, ()))
        return [entity for entity in everyone if _is_animated(database.entities[entity])] or everyone

    @locked
    def _record(self, dt: float) -> None:
        if self.entity is None:
            self.entity = min(self._characters(), default=None)
        if dt > 0 and self._tick.enter():
            self._history.record(dt, self.entity, None if self.entity is None else report_on(self.entity))

    def _report(self) -> Report | None:
        if self._history.back:
            return self._history.frames[-1 - self._history.back].report
        with in_world(self._tick.world.database.name):
            return None if self.entity is None else report_on(self.entity)

    def _draw(self) -> None:
        if self._keys:
            self._keys.repeat(self._history.back > 0)
        report, history = self._report(), self._history
        if report and Skeleton in (components := self._tick.world.database.entities.get(report.entity, {})):
            skeleton, transform = components[Skeleton], components.get(Transform)
            if shapes := components.get(BodyShapes):
                marks.draw_shapes(self._plugin, core_of(shapes).table(skeleton.rig), skeleton, transform)
            marks.draw_skeleton(self._plugin, skeleton, transform)
            size = skeleton.rig.humanoid.size * (np.abs(transform.scale).mean() if transform else 1)
            marks.draw_report(self._plugin, report, skeleton, size)
        title = f"Entity {report.entity if report else self.entity}" + "   paused" * self.paused
        if history.back:
            title += f"   {history.frames[-1 - history.back].time - history.frames[-1].time:.2f} s"
        past = [frame.report for frame in history.frames]
        hint, ratio = HINT if self._keys else "", pixel_ratio(self._plugin)
        scale = min(ratio, max(viewport_width(self._plugin) / _ROOMY, _SMALLEST * ratio))
        draw_picture(
            self._plugin, np.asarray(panel_of(title, report, past, len(past) - 1 - history.back, hint, scale))
        )

    def _choose_next(self) -> None:
        if characters := self._characters():
            self.entity = next((one for one in characters if one > (self.entity or 0)), characters[0])

    def _toggle(self) -> None:
        self.paused = not self.paused

    def _return(self, forget: bool) -> None:
        self._history.show(0)
        if forget:
            self._history.frames.clear()


def _is_animated(components: Components) -> bool:
    player = components.get(AnimationPlayer)
    has_layers = not components.keys().isdisjoint(HOLDERS)
    return bool(has_layers or (player and (player.clips or player.tracks)))


class _Recorder(esper.Processor):
    def __init__(self, overlay: Overlay) -> None:
        self._overlay = overlay

    def process(self, dt: float, *args: Any, **kwargs: Any) -> None:
        if self._overlay._tick.world.database.is_current():
            self._overlay._record(dt)


@locked
def show_overlay(entity: int | None = None, *, seconds: float = 5.0) -> Overlay:
    """Has `plugin.draw` show a character's skeleton, shapes, feet, targets, state and tracks.

    By default that is the world's first. In a pyglet window, F1 takes the next, F2 pauses, and F3 and F4 step
    through the last `seconds`. Call it after `install`. A second call only chooses the character.
    """
    tick, entity = current_tick("show_overlay"), entity_or_none(entity, "entity")
    if entity is not None and Skeleton not in tick.world.database.entities.get(entity, {}):
        raise ValueError(f"entity {entity} has no Skeleton in the current world")
    if Overlay not in tick.kept:
        tick.kept[Overlay] = Overlay(install(), entity, finite(seconds, "seconds", 0, 600))
    overlay: Overlay = tick.kept[Overlay]
    overlay.entity = overlay.entity if entity is None else entity
    return overlay
