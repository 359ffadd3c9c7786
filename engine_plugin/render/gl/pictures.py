"""A picture over the scene, pixel for pixel."""

import numpy as np
import pyglet.gl as gl
from numpy.typing import NDArray

from engine_plugin.render.gl.objects import TEXTURE, VERTEX_ARRAY, Device, Handle
from engine_plugin.render.gl.programs import our_program
from engine_plugin.render.gl.state import GLState, get_viewport

_MARGIN = 8


def draw_picture(device: Device, state: GLState, pixels: NDArray[np.uint8], top: int) -> None:
    program, (height, width, _) = our_program(device, state, "picture.vert", "picture.frag"), pixels.shape
    texture = device.shared.kept(None, "picture", lambda: Handle(device.shared, TEXTURE))
    state.program(program.name)
    state.plain_unpacking()
    state.pixel_store(gl.GL_UNPACK_ALIGNMENT, 4)
    state.texture(0, gl.GL_TEXTURE_2D, texture.name, edit=True)
    gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_NEAREST)
    gl.glTexImage2D(
        gl.GL_TEXTURE_2D, 0, gl.GL_RGBA8, width, height, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels.tobytes()
    )
    x, y = (2 / max(size, 1) for size in get_viewport()[2:])
    gl.glUniform4f(program.uniforms["u_box"], 1 - x * (width + _MARGIN), 1 - y * top, x * width, -y * height)
    state.vertex_array(device.own.kept(None, "empty", lambda: Handle(device.own, VERTEX_ARRAY)).name)
    state.disable(gl.GL_DEPTH_TEST, gl.GL_CULL_FACE, gl.GL_FRAMEBUFFER_SRGB)
    state.blend_over()
    gl.glDrawArrays(gl.GL_TRIANGLE_STRIP, 0, 4)
