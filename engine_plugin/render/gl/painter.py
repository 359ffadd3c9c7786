"""Submits frames."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyglet.gl as gl

from engine_plugin.assets.arrays import Floats
from engine_plugin.kernels.render.records import LEFT_HANDED, MIXED_HANDS
from engine_plugin.kernels.runtime.types import Singles
from engine_plugin.render.ambience import ambience_uniforms
from engine_plugin.render.draw_list import Palettes
from engine_plugin.render.frame import Frame
from engine_plugin.render.gl.backdrop import draw_sky
from engine_plugin.render.gl.geometry import Geometry, fill_buffer, geometry_of, stream_buffer
from engine_plugin.render.gl.material_passes import MaterialPass, Pass, material_passes
from engine_plugin.render.gl.objects import Device, floats_pointer
from engine_plugin.render.gl.panoramas import bind_reflections
from engine_plugin.render.gl.programs import matrix_pointer
from engine_plugin.render.gl.shadow_map import shadow_map_of
from engine_plugin.render.gl.state import GLState, get_integer
from engine_plugin.render.gl.textures import LAMP_SHADOW_UNIT, PALETTE_UNIT, SHADOW_UNIT, PaletteTextures
from engine_plugin.render.gl.uniforms import set_game_uniforms
from engine_plugin.render.runs import Run
from engine_plugin.shaders.blocks import ENVIRONMENT, FRAME, LAMPS

_COVERAGE = gl.GL_SAMPLE_ALPHA_TO_COVERAGE, gl.GL_SAMPLE_ALPHA_TO_ONE


class Painter:
    """Lasts for one drawing, and counts what it submits."""

    def __init__(self, device: Device, state: GLState, palettes: Palettes, instances: Singles) -> None:
        self.device, self.state = device, state
        self.draw_calls = self.triangles = self.shadow_draw_calls = 0
        self._palettes = device.shared.kept(palettes, None, PaletteTextures)
        self._palettes.update(device, state, palettes)
        fill_buffer(state, stream_buffer(device), instances, gl.GL_STREAM_DRAW)
        state.disable(gl.GL_PRIMITIVE_RESTART)

    def paint(self, frame: Frame, owner: object) -> None:
        """The shadow maps are kept as long as `owner`."""
        state, self._frame, self._uniforms = self.state, frame, floats_pointer(frame.uniforms)
        state.disable(gl.GL_BLEND, gl.GL_FRAMEBUFFER_SRGB, gl.GL_POLYGON_OFFSET_FILL, *_COVERAGE[:1])
        state.depth_test(gl.GL_LEQUAL, write=True)
        for unit, maps in (SHADOW_UNIT, frame.shadows), (LAMP_SHADOW_UNIT, frame.lamp_shadows):
            if maps:
                shadow_map = shadow_map_of(
                    self.device, state, owner, unit, maps.resolution, max(len(maps.layers), 1)
                )
                for layer, (matrix, runs) in enumerate(maps.layers):
                    shadow_map.begin(state, layer, empty=not runs)
                    self._paint_runs(runs, "shadow", (), matrix)
                shadow_map.end(state)
        self.shadow_draw_calls, self.draw_calls, self.triangles = self.draw_calls, 0, 0
        matrix, mirrored = frame.view.to_clip, frame.view.is_mirrored
        coverage = ("COVERAGE",) if get_integer(gl.GL_SAMPLES) > 1 else ()
        self._paint_runs(frame.solid, "solid", frame.features + coverage, matrix, mirrored)
        if frame.sky:
            draw_sky(self.device, state, frame.view, frame.sky, frame.ambience)
        if frame.blended:
            state.blend_over()
            self._paint_runs(frame.blended, "blended", frame.features, matrix, mirrored)

    def bind(self, run: Run, *, welded: bool = False) -> Geometry:
        geometry = geometry_of(self.device, self.state, run.style.shape)
        geometry.bind(self.device, self.state, run.first, run.style.shape if welded else None)
        self.state.texture(PALETTE_UNIT, gl.GL_TEXTURE_2D, self._palettes.pages[run.page].name)
        return geometry

    def submit(self, ranges: Iterable[range], instances: int) -> None:
        for indices in ranges:
            gl.glDrawElementsInstanced(
                gl.GL_TRIANGLES, len(indices), gl.GL_UNSIGNED_INT, 4 * indices.start, instances
            )
            self.draw_calls += 1
            self.triangles += len(indices) // 3 * instances

    def _paint_runs(
        self, runs: list[Run], kind: Pass, extra: tuple[str, ...], matrix: Floats, mirrored: bool = False
    ) -> None:
        device, state, to_clip = self.device, self.state, matrix_pointer(matrix)
        for run in runs:
            mixed = run.hands == MIXED_HANDS and kind != "shadow"
            passes, by_part = material_passes(
                device, state, run.style, kind, (*extra, "MIXED_HANDS") if mixed else extra
            )
            geometry = self.bind(run)
            for one in by_part[run.parts] if isinstance(run.parts, int) else passes:
                ranges = index_ranges(geometry, one.parts, run)
                if not ranges:
                    continue
                one.use(state)
                if one.program.view is not to_clip:
                    one.program.view = to_clip
                    self._set_frame(one, to_clip)
                if one.shader:
                    set_game_uniforms(device, state, one.program, one.shader)
                # An outline is the far side of its mesh.
                state.front_face(
                    flipped=(run.hands == LEFT_HANDED) ^ mirrored ^ (one.is_outline and not mixed)
                )
                state.cull_back_faces(one.culls)
                state.depth_write(one.writes_depth)
                for capability in _COVERAGE if one.covers else ():
                    state.enable(capability)
                if one.is_welded:
                    self.bind(run, welded=True)
                self.submit(ranges, run.size)
                if one.is_welded:
                    self.bind(run)
                if one.covers:
                    state.disable(*_COVERAGE)

    def _set_frame(self, one: MaterialPass, to_clip: Any) -> None:
        """Gives a program those of the frame's uniforms that it uses."""
        uniforms, frame = one.program.uniforms, self._frame
        gl.glUniformMatrix4fv(uniforms["u_view_projection"], 1, True, to_clip)
        uniforms.set_block(FRAME, self._uniforms)
        if uniforms[ENVIRONMENT.uniform] >= 0:
            uniforms.set_block(ENVIRONMENT, self._environment)
        if frame.lamps is not None and uniforms[LAMPS.uniform] >= 0:
            uniforms.set_block(LAMPS, floats_pointer(frame.lamps))
        if one.reflects:
            bind_reflections(self.device, self.state, frame.ambience)

    @cached_property
    def _environment(self) -> Any:
        return floats_pointer(ambience_uniforms(self._frame.ambience))


def index_ranges(geometry: Geometry, parts: Sequence[int], run: Run) -> list[range]:
    """The fewest ranges that hold those of `parts`, which are neighbours, that the run wants."""
    ranges, wanted = geometry.ranges[run.level], run.parts
    if wanted is None:
        spans = [(parts[0], parts[-1])] if parts else []
    elif isinstance(wanted, int):
        spans = [(wanted, wanted)]
    else:
        edges = np.flatnonzero(np.diff(wanted[parts], prepend=0, append=0)).reshape(-1, 2).tolist()
        spans = [(parts[start], parts[end - 1]) for start, end in edges]
    return [found for first, last in spans if (found := range(ranges[first].start, ranges[last].stop))]
