"""The depth texture that the key light draws into."""

import pyglet.gl as gl

from engine_plugin.render.cascades import CASCADES
from engine_plugin.render.gl.objects import FRAMEBUFFER, Device, Handle
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.gl.textures import SHADOW_UNIT, new_texture

_TARGET = gl.GL_TEXTURE_2D_ARRAY
_FARTHEST = (gl.GLfloat * 1)(1.0)


class ShadowMap:
    """A layer for each cascade. Get one from `shadow_map_of`."""

    def __init__(self, device: Device, state: GLState, resolution: int) -> None:
        self.resolution = resolution
        self._texture = new_texture(device, state, SHADOW_UNIT, _TARGET, gl.GL_LINEAR)
        size = resolution, resolution, CASCADES
        gl.glTexImage3D(
            _TARGET, 0, gl.GL_DEPTH_COMPONENT16, *size, 0, gl.GL_DEPTH_COMPONENT, gl.GL_FLOAT, None
        )
        gl.glTexParameteri(_TARGET, gl.GL_TEXTURE_COMPARE_MODE, gl.GL_COMPARE_REF_TO_TEXTURE)
        gl.glTexParameteri(_TARGET, gl.GL_TEXTURE_WRAP_S, gl.GL_CLAMP_TO_EDGE)
        gl.glTexParameteri(_TARGET, gl.GL_TEXTURE_WRAP_T, gl.GL_CLAMP_TO_EDGE)
        self._layers = [Handle(device.own, FRAMEBUFFER) for _ in range(CASCADES)]
        self._empty = [False] * CASCADES
        for layer, framebuffer in enumerate(self._layers):
            state.framebuffer(gl.GL_DRAW_FRAMEBUFFER, framebuffer.name)
            state.framebuffer(gl.GL_READ_FRAMEBUFFER, framebuffer.name)
            gl.glFramebufferTextureLayer(
                gl.GL_DRAW_FRAMEBUFFER, gl.GL_DEPTH_ATTACHMENT, self._texture.name, 0, layer
            )
            gl.glDrawBuffer(gl.GL_NONE)
            gl.glReadBuffer(gl.GL_NONE)  # before GL 4.1 the framebuffer is incomplete without this

    def begin(self, state: GLState, layer: int, *, empty: bool) -> None:
        """Clears a layer and directs drawing into it, unless it is `empty` and was so before."""
        if empty and self._empty[layer]:
            return
        self._empty[layer] = empty
        state.framebuffer(gl.GL_DRAW_FRAMEBUFFER, self._layers[layer].name)
        state.viewport(0, 0, self.resolution, self.resolution)
        state.disable(gl.GL_SCISSOR_TEST)
        state.enable(gl.GL_DEPTH_CLAMP)  # casters between the light and the map's near plane still count
        state.polygon_offset(1.0, 2.0)
        gl.glClearBufferfv(gl.GL_DEPTH, 0, _FARTHEST)

    def end(self, state: GLState) -> None:
        """Goes back to the game's framebuffer, with the map ready to be read."""
        state.restore(gl.GL_DRAW_FRAMEBUFFER, gl.GL_READ_FRAMEBUFFER, gl.GL_VIEWPORT, gl.GL_SCISSOR_TEST)
        state.restore(gl.GL_DEPTH_CLAMP)
        state.disable(gl.GL_POLYGON_OFFSET_FILL)
        state.texture(SHADOW_UNIT, _TARGET, self._texture.name)


def shadow_map_of(device: Device, state: GLState, owner: object, resolution: int) -> ShadowMap:
    held: list[ShadowMap] = device.own.kept(owner, ShadowMap, list)
    if not held or held[0].resolution != resolution:
        held[:] = [ShadowMap(device, state, resolution)]
    return held[0]
