"""The sky."""

from collections.abc import Sequence

import numpy as np
import pyglet.gl as gl

from engine_plugin.assets.panorama import Panorama
from engine_plugin.render.ambience import Ambience, ambience_uniforms
from engine_plugin.render.gl.objects import VERTEX_ARRAY, Device, Handle, floats_pointer
from engine_plugin.render.gl.panoramas import bind_background
from engine_plugin.render.gl.programs import our_program
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.view import View
from engine_plugin.shaders.blocks import ENVIRONMENT

_ORTHOGRAPHIC_SPREAD = 0.4  # its rays are parallel, so the sky is as if seen through a usual lens


def draw_sky(
    device: Device, state: GLState, view: View, sky: Panorama | Sequence[Sequence[float]], ambience: Ambience
) -> None:
    """Fills whatever has no depth yet, with a panorama or with the colours of the horizon and the zenith."""
    program = our_program(device, state, "sky.vert", "sky.frag", ["PANORAMA"] * isinstance(sky, Panorama))
    state.program(program.name)
    if isinstance(sky, Panorama):
        bind_background(device, state, sky)
        program.uniforms.set_block(ENVIRONMENT, floats_pointer(ambience_uniforms(ambience)))
    else:
        gl.glUniform3f(program.uniforms["u_horizon"], *sky[0])
        gl.glUniform3f(program.uniforms["u_zenith"], *sky[1])
    state.vertex_array(device.own.kept(None, "empty", lambda: Handle(device.own, VERTEX_ARRAY)).name)
    to_ray = np.diag([_ORTHOGRAPHIC_SPREAD, _ORTHOGRAPHIC_SPREAD, 0, 0])
    to_ray[2, 3] = -1
    if view.is_perspective:
        to_ray = np.linalg.inv(view.projection)
    program.uniforms.set_matrix("u_to_ray", np.linalg.inv(view.turn) @ to_ray)
    state.depth_test(gl.GL_LEQUAL, write=False)
    state.disable(gl.GL_CULL_FACE)
    gl.glDrawArrays(gl.GL_TRIANGLES, 0, 3)
