"""Submits frames."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyglet.gl as gl

from engine_plugin.assets.arrays import Floats
from engine_plugin.kernels.render.records import LEFT_HANDED, MIXED_HANDS
from engine_plugin.kernels.runtime.types import Singles
from engine_plugin.render.draw_list import Palettes
from engine_plugin.render.frame import Frame
from engine_plugin.render.gl.backdrop import draw_sky
from engine_plugin.render.gl.geometry import Geometry, fill_buffer, geometry_of, stream_buffer
from engine_plugin.render.gl.material_passes import Pass, material_passes
from engine_plugin.render.gl.objects import Device, floats_pointer
from engine_plugin.render.gl.programs import matrix_pointer
from engine_plugin.render.gl.shadow_map import shadow_map_of
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.gl.textures import PALETTE_UNIT, PaletteTextures
from engine_plugin.render.gl.uniforms import set_game_uniforms
from engine_plugin.render.runs import Run
from engine_plugin.shaders.blocks import FRAME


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
        """The shadow map is kept as long as `owner`."""
        state, uniforms = self.state, floats_pointer(frame.uniforms)
        state.disable(gl.GL_BLEND, gl.GL_FRAMEBUFFER_SRGB, gl.GL_POLYGON_OFFSET_FILL)
        state.depth_test(gl.GL_LEQUAL, write=True)
        if frame.shadows:
            shadow_map = shadow_map_of(self.device, state, owner, frame.shadow_resolution)
            for layer, (cascade, runs) in enumerate(frame.shadows):
                shadow_map.begin(state, layer, empty=not runs)
                self._paint_runs(runs, "shadow", (), cascade.matrix, uniforms)
            shadow_map.end(state)
            self.shadow_draw_calls, self.draw_calls, self.triangles = self.draw_calls, 0, 0
        extra = ("SHADOWS",) if frame.shadows else ()
        matrix, mirrored = frame.view.to_clip, frame.view.is_mirrored
        self._paint_runs(frame.solid, "solid", extra, matrix, uniforms, mirrored)
        if frame.sky:
            draw_sky(self.device, state, frame.view, *frame.sky)
        if frame.blended:
            state.depth_test(gl.GL_LEQUAL, write=False)
            state.blend_over()
            self._paint_runs(frame.blended, "blended", extra, matrix, uniforms, mirrored)

    def bind(self, run: Run) -> Geometry:
        geometry = geometry_of(self.device, self.state, run.style.shape)
        geometry.bind(self.device, self.state, run.first)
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
        self,
        runs: list[Run],
        kind: Pass,
        extra: tuple[str, ...],
        matrix: Floats,
        uniforms: Any,
        mirrored: bool = False,
    ) -> None:
        device, state, to_clip = self.device, self.state, matrix_pointer(matrix)
        for run in runs:
            mixed = run.hands == MIXED_HANDS and kind != "shadow"
            passes, by_part = material_passes(
                device, state, run.style, kind, (*extra, "MIXED_HANDS") if mixed else extra
            )
            if isinstance(run.parts, int):
                passes = [by_part[run.parts]] if run.parts in by_part else []
            geometry = self.bind(run)
            for material_pass in passes:
                ranges = index_ranges(geometry, material_pass.parts, run)
                if not ranges:
                    continue
                material_pass.use(state)
                program = material_pass.program
                if program.view is not to_clip:
                    program.view = to_clip
                    gl.glUniformMatrix4fv(program.uniforms["u_view_projection"], 1, True, to_clip)
                    gl.glUniform4fv(program.uniforms[FRAME.uniform], FRAME.vectors, uniforms)
                if material_pass.shader:
                    set_game_uniforms(device, state, program, material_pass.shader)
                state.front_face(flipped=(run.hands == LEFT_HANDED) != mirrored)
                state.cull_back_faces(material_pass.culls)
                self.submit(ranges, run.size)


def index_ranges(geometry: Geometry, parts: Sequence[int], run: Run) -> list[range]:
    """The fewest ranges that hold those of `parts`, which are neighbours, that the run wants."""
    ranges, wanted = geometry.ranges, run.parts
    if wanted is None:
        spans = [(parts[0], parts[-1])] if parts else []
    elif isinstance(wanted, int):
        spans = [(wanted, wanted)]
    else:
        edges = np.flatnonzero(np.diff(wanted[parts], prepend=0, append=0)).reshape(-1, 2).tolist()
        spans = [(parts[start], parts[end - 1]) for start, end in edges]
    return [found for first, last in spans if (found := range(ranges[first].start, ranges[last].stop))]
