"""Debug lines."""

from collections.abc import Sequence

import numpy as np
import pyglet.gl as gl

from engine_plugin.assets.arrays import Floats
from engine_plugin.render.gl.geometry import fill_buffer, stream_buffer
from engine_plugin.render.gl.objects import VERTEX_ARRAY, Device, Handle
from engine_plugin.render.gl.programs import our_program
from engine_plugin.render.gl.state import GLState, get_viewport
from engine_plugin.render.view import View


def draw_lines(
    device: Device,
    state: GLState,
    view: View,
    segments: Floats,
    color: Sequence[float],
    width: float,
    on_top: bool,
) -> None:
    """`segments` is (n, 2, 3) in the world, and `width` in the framebuffer's pixels."""
    program = our_program(device, state, "lines.vert", "lines.frag")
    state.program(program.name)
    # A little towards the eye, so that a line along a surface shows.
    relative = segments - view.eye
    relative = (
        relative * 0.998 if view.is_perspective else relative - view.forward * 2e-3 / view.projection[1, 1]
    )
    fill_buffer(state, stream_buffer(device), relative.astype(np.float32), gl.GL_STREAM_DRAW)
    state.vertex_array(device.own.kept(None, "lines", lambda: _vertex_array(device, state)).name)
    _, _, across, up = get_viewport()
    program.uniforms.set_matrix("u_view_projection", view.to_clip)
    gl.glUniform2f(program.uniforms["u_half_width"], width / max(across, 1), width / max(up, 1))
    gl.glUniform4f(program.uniforms["u_color"], *color)
    state.depth_test(gl.GL_ALWAYS if on_top else gl.GL_LEQUAL, write=False)
    state.enable(gl.GL_DEPTH_CLAMP)  # the near and far planes were fitted without the lines
    state.disable(gl.GL_CULL_FACE, gl.GL_FRAMEBUFFER_SRGB)
    state.blend_over()
    gl.glDrawArraysInstanced(gl.GL_TRIANGLE_STRIP, 0, 4, len(segments))


def _vertex_array(device: Device, state: GLState) -> Handle:
    handle = Handle(device.own, VERTEX_ARRAY)
    state.vertex_array(handle.name)
    for location in (0, 1):
        gl.glEnableVertexAttribArray(location)
        gl.glVertexAttribPointer(location, 3, gl.GL_FLOAT, False, 24, 12 * location)
        gl.glVertexAttribDivisor(location, 1)
    return handle
