"""What a plugin with a window can do. This is the only door from the plugin into GL."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyglet.gl as gl

from engine_plugin.assets.arrays import Floats
from engine_plugin.kernels.render.records import INSTANCE_FLOATS, LEFT_HANDED, MIXED_HANDS, RIGHT_HANDED
from engine_plugin.kernels.runtime.types import Longs
from engine_plugin.render.cascades import CASCADES, Cascade
from engine_plugin.render.draw_list import DrawList, Palettes, Seen
from engine_plugin.render.frame import DrawStats, Frame, Surroundings, build_frame, frame_uniforms
from engine_plugin.render.gl.backdrop import draw_sky
from engine_plugin.render.gl.feedback import capture_vertices
from engine_plugin.render.gl.lines import draw_lines
from engine_plugin.render.gl.objects import current_device
from engine_plugin.render.gl.painter import Painter, index_ranges
from engine_plugin.render.gl.programs import Uniforms
from engine_plugin.render.gl.state import GLState, get_viewport
from engine_plugin.render.runs import ANY_ALPHA, Run, solid_runs
from engine_plugin.render.view import View
from engine_plugin.tables.mesh_instance import MeshInstance
from engine_plugin.tables.style import weight_count

_PLAIN_VIEW = View(np.zeros(3), np.eye(4), np.diag([1.0, 1.0, -1.0, 1.0]))


class Renderer:
    def __init__(self, window: Any, palettes: Palettes) -> None:
        self.window = window
        self._palettes = palettes

    @property
    def driver(self) -> str:
        return current_device(self.window).name

    def viewport(self) -> tuple[int, ...]:
        current_device(self.window)
        return get_viewport()

    def draw(self, draw_list: DrawList, view: View, seen: Seen, around: Surroundings) -> DrawStats:
        device = current_device(self.window)
        frame = build_frame(draw_list, view, seen, around, device.largest_texture)
        with GLState() as state:
            painter = Painter(device, state, self._palettes, frame.instances)
            painter.paint(frame, self)
        calls = painter.draw_calls, painter.shadow_draw_calls
        return DrawStats(int(seen.drawn), int(seen.culled), *calls, painter.triangles)

    def draw_lines(
        self, view: View, segments: Floats, color: Sequence[float], width: float, on_top: bool
    ) -> None:
        device = current_device(self.window)
        with GLState() as state:
            draw_lines(device, state, view, segments, color, width * self.window.get_pixel_ratio(), on_top)

    def draw_with(self, program: int, draw_list: DrawList, rows: Longs) -> None:
        device = current_device(self.window)
        if not gl.glIsProgram(program):
            raise ValueError(f"{program} is not the id of a program in the current GL context")
        with GLState() as state:
            painter = Painter(device, state, self._palettes, draw_list.instances(rows, np.zeros(3)))
            state.program(program)
            uniforms = Uniforms(program)
            uniforms.set_samplers(only_skinning=True)
            for run in solid_runs(draw_list, rows, 0, ANY_ALPHA):
                options, geometry = run.style.options, painter.bind(run)
                weights = min(options.weights, weight_count(run.style.shape.most_weights))
                gl.glUniform1i(uniforms["u_weights"], weights)
                gl.glUniform1i(uniforms["u_dual_quaternion"], options.skinning == "dual_quaternion")
                state.front_face(flipped=run.hands == LEFT_HANDED)
                painter.submit(index_ranges(geometry, geometry.order, run), run.size)

    def capture(self, draw_list: DrawList, row: int, origin: Floats) -> tuple[Floats, Floats]:
        """One entity's positions, relative to `origin`, and normals, as the GPU computes them."""
        device, rows = current_device(self.window), np.array([row], dtype=np.int64)
        with GLState() as state:
            painter = Painter(device, state, self._palettes, draw_list.instances(rows, origin))
            return capture_vertices(painter, solid_runs(draw_list, rows, 0, ANY_ALPHA)[0])

    def rehearse(self, mesh: MeshInstance, around: Surroundings) -> None:
        """Draws every pass of a mesh at size zero, since drivers finish a program only at its first use."""
        device, style = current_device(self.window), mesh.style
        volumes = np.linalg.det(mesh.skinning_matrices(None)[:, :, :3])
        hands = MIXED_HANDS if volumes.min(initial=0) < 0 < volumes.max(initial=0) else RIGHT_HANDED
        runs = [Run(style, 0, hands, 0, 1, None)]
        nothing = np.zeros(INSTANCE_FLOATS, dtype=np.float32)
        frame = Frame(_PLAIN_VIEW, frame_uniforms(_PLAIN_VIEW, around), nothing, runs, runs)
        cascade = Cascade([0, 0, 0, 0], (0, 0), 0, np.eye(4), None)
        resolution = around.suns[0].light.shadow_resolution if around.suns else 64
        frame.shadow_resolution = min(resolution, device.largest_texture)
        for frame.shadows in ([], [(cascade, runs)] * CASCADES):
            with GLState() as state:
                Painter(device, state, self._palettes, nothing).paint(frame, self)
        with GLState() as state:
            draw_lines(device, state, _PLAIN_VIEW, np.zeros((1, 2, 3)), (0, 0, 0, 0), 0, False)
            state.enable(gl.GL_RASTERIZER_DISCARD)
            draw_sky(device, state, _PLAIN_VIEW, (0, 0, 0), (0, 0, 0))
