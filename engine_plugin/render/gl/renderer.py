"""What a plugin with a window can do. This is the only door from the plugin into GL."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyglet.gl as gl
from numpy.typing import NDArray

from engine_plugin.assets.arrays import Floats
from engine_plugin.kernels.render.records import LEFT_HANDED
from engine_plugin.kernels.runtime.types import Longs
from engine_plugin.render.draw_list import DrawList, Palettes, Seen
from engine_plugin.render.frame import DrawStats, build_frame
from engine_plugin.render.gl.feedback import capture_vertices
from engine_plugin.render.gl.hosts import Host, OtherHost, PygletHost
from engine_plugin.render.gl.lines import draw_lines
from engine_plugin.render.gl.painter import Painter, index_ranges
from engine_plugin.render.gl.pictures import draw_picture
from engine_plugin.render.gl.programs import Uniforms
from engine_plugin.render.gl.rehearsal import rehearse
from engine_plugin.render.gl.state import GLState, get_viewport
from engine_plugin.render.runs import ANY_ALPHA, solid_runs
from engine_plugin.render.surroundings import Surroundings
from engine_plugin.render.view import View
from engine_plugin.tables.mesh_instance import MeshInstance
from engine_plugin.tables.style import weight_count


class Renderer:
    def __init__(self, window: Any, palettes: Palettes) -> None:
        self.host: Host = OtherHost(window)
        if hasattr(window, "switch_to"):
            window.switch_to()
            self.host = PygletHost(window)
        self._palettes = palettes
        self.viewport()  # It raises if the context will not do.

    @property
    def driver(self) -> str:
        with self.host.entered() as device:
            return device.name

    def viewport(self) -> tuple[int, ...]:
        with self.host.entered():
            return get_viewport()

    def draw(self, draw_list: DrawList, view: View, seen: Seen, around: Surroundings) -> DrawStats:
        with self.host.entered() as device, GLState() as state:
            frame = build_frame(draw_list, view, seen, around, device.largest_texture)
            painter = Painter(device, state, self._palettes, frame.instances)
            painter.paint(frame, self)
        calls = painter.draw_calls, painter.shadow_draw_calls
        return DrawStats(int(seen.drawn), int(seen.culled), *calls, painter.triangles)

    def draw_lines(
        self, view: View, segments: Floats, color: Sequence[float], width: float, on_top: bool
    ) -> None:
        with self.host.entered() as device, GLState() as state:
            draw_lines(device, state, view, segments, color, width * self.host.pixel_ratio(), on_top)

    def draw_picture(self, pixels: NDArray[np.uint8], top: int) -> None:
        with self.host.entered() as device, GLState() as state:
            draw_picture(device, state, pixels, top)

    def draw_with(self, program: int, draw_list: DrawList, rows: Longs) -> None:
        with self.host.entered() as device, GLState() as state:
            if not gl.glIsProgram(program):
                raise ValueError(f"{program} is not the id of a program in the current GL context")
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
        rows = np.array([row], dtype=np.int64)
        with self.host.entered() as device, GLState() as state:
            painter = Painter(device, state, self._palettes, draw_list.instances(rows, origin))
            return capture_vertices(painter, solid_runs(draw_list, rows, 0, ANY_ALPHA)[0])

    def rehearse(self, mesh: MeshInstance, around: Surroundings) -> None:
        with self.host.entered() as device:
            rehearse(device, mesh, around, self)
