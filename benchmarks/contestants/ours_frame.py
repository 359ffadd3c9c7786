"""esper-rig drawing the stage, through its public surface."""

import re
from collections.abc import Callable
from time import perf_counter
from typing import Any

import esper

import engine_plugin as rig
from benchmarks.contestants import stage
from benchmarks.contestants.protocol import CLIPS, DT, knight_path, serve, time_ticks, timed


class OursFrame:
    def __init__(self) -> None:
        self._window = rig.open_window(*stage.SIZE, headless=True, samples=0)
        self._plugin = rig.install(self._window)
        self._plugin.mesh_error = 0  # Panda3D draws every triangle too.
        self._in_driver = 0.0
        self._own: list[float] = []
        from pyglet import gl

        self._gl = gl
        for name in filter(re.compile("gl[A-Z]").match, dir(gl)):  # time inside these is the driver's
            setattr(gl, name, self._clocked(getattr(gl, name)))

    def set_up(self) -> None:
        model = rig.load_model(knight_path())
        for place, times in zip(stage.places(), stage.start_times(), strict=True):
            player = rig.AnimationPlayer(model.clips)
            for clip, time in zip(CLIPS, times, strict=True):
                player.add_track(clip, weight=0.5, time=time)
            rig.spawn(model, player, rig.SkinnedMesh(model, lighting="unlit"), position=place)
        eye = rig.Transform(stage.EYE)
        eye.look_at(stage.TARGET)
        esper.create_entity(rig.Camera(stage.FOV, near=stage.NEAR, far=stage.FAR), eye)
        esper.create_entity(rig.DirectionalLight(shadows=False))

    def renderer(self) -> str:
        return str(self._window.context.get_info().get_renderer())

    def picture(self, path: str) -> None:
        self._frame(0)
        rig.screenshot(self._window).save(path)

    def frames(self, count: int) -> list[float]:
        return time_ticks(lambda: self._frame(DT), count)

    def own_times(self, count: int) -> list[float]:
        """Of the latest frames: the seconds in our tick and draw, less those in the driver."""
        return self._own[-count:]

    def relight(self, lighting: str, lamps: int) -> None:
        """It adds so many point lights among the knights, and lets the sun cast shadows."""
        for _, mesh in esper.get_component(rig.SkinnedMesh):
            mesh.lighting = lighting  # type: ignore[assignment]
        for _, sun in esper.get_component(rig.DirectionalLight):
            sun.shadows = True
        for x, _, z in list(stage.places())[: 3 * lamps : 3]:
            esper.create_entity(rig.PointLight(range=6), rig.Transform((x + 1, 2.5, z + 1)))

    def stop_rasterising(self) -> None:
        """A software renderer empties the processor's caches in every frame, which a GPU does not."""
        self._gl.glDrawElementsInstanced = self._clocked(lambda *_: None)

    def _frame(self, dt: float) -> None:
        self._window.clear()
        self._in_driver = 0.0
        seconds = timed(lambda: esper.process(dt)) + timed(self._plugin.draw)
        self._own.append(seconds - self._in_driver)
        self._gl.glFinish()

    def _clocked(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = perf_counter()
            result = function(*arguments)
            self._in_driver += perf_counter() - started
            return result

        return call


if __name__ == "__main__":
    serve(OursFrame())
