"""The depth textures that lights draw into."""

import pyglet.gl as gl

from engine_plugin.render.gl.objects import FRAMEBUFFER, Device, Handle
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.gl.textures import SHADOW_UNIT, new_texture

_TARGET = gl.GL_TEXTURE_2D_ARRAY
_FARTHEST = (gl.GLfloat * 1)(1.0)


class ShadowMap:
    """A layer for each cascade, or for each side of a lamp. Get one from `shadow_map_of`."""

    def __init__(self, device: Device, state: GLState, unit: int, resolution: int, count: int) -> None:
        self.resolution, self.count, self._unit = resolution, count, unit
        self._texture = new_texture(device, state, unit, _TARGET, gl.GL_LINEAR)
        # A lamp's depths are in perspective, which leaves few steps for the far ones.
        stored = gl.GL_DEPTH_COMPONENT16 if unit == SHADOW_UNIT else gl.GL_DEPTH_COMPONENT24
        size = resolution, resolution, count
        gl.glTexImage3D(_TARGET, 0, stored, *size, 0, gl.GL_DEPTH_COMPONENT, gl.GL_FLOAT, None)
        gl.glTexParameteri(_TARGET, gl.GL_TEXTURE_COMPARE_MODE, gl.GL_COMPARE_REF_TO_TEXTURE)
        gl.glTexParameteri(_TARGET, gl.GL_TEXTURE_WRAP_S, gl.GL_CLAMP_TO_EDGE)
        gl.glTexParameteri(_TARGET, gl.GL_TEXTURE_WRAP_T, gl.GL_CLAMP_TO_EDGE)
        self._layers = [Handle(device.own, FRAMEBUFFER) for _ in range(count)]
        self._empty = [False] * count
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
        # Casters between the sun and the map's near plane still count, and those inside a lamp do not.
        state.enable(gl.GL_DEPTH_CLAMP, self._unit == SHADOW_UNIT)
        state.polygon_offset(1.0, 2.0)
        gl.glClearBufferfv(gl.GL_DEPTH, 0, _FARTHEST)

    def end(self, state: GLState) -> None:
        """Goes back to the game's framebuffer, with the map ready to be read."""
        state.restore(gl.GL_DRAW_FRAMEBUFFER, gl.GL_READ_FRAMEBUFFER, gl.GL_VIEWPORT, gl.GL_SCISSOR_TEST)
        state.restore(gl.GL_DEPTH_CLAMP)
        state.disable(gl.GL_POLYGON_OFFSET_FILL)
        state.texture(self._unit, _TARGET, self._texture.name)


def shadow_map_of(
    device: Device, state: GLState, owner: object, unit: int, resolution: int, count: int
) -> ShadowMap:
    """With at least `count` layers."""
    held: list[ShadowMap] = device.own.kept(owner, (ShadowMap, unit), list)
    if not held or held[0].resolution != resolution or held[0].count < count:
        held[:] = [ShadowMap(device, state, unit, resolution, count)]
    return held[0]
