"""Panoramas as GL textures."""

from collections.abc import Sequence

import numpy as np
import pyglet.gl as gl

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.panorama import Panorama
from engine_plugin.render.ambience import Ambience
from engine_plugin.render.gl.objects import Device, Handle
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.gl.textures import REFLECTION_UNIT, new_texture
from engine_plugin.render.prefilter import resized

_BRIGHTEST = 65_000  # That a 16-bit float holds.


def bind_reflections(device: Device, state: GLState, ambience: Ambience) -> None:
    panorama, prefiltered = ambience.reflections()
    handle = device.shared.kept(panorama, "reflections", lambda: _uploaded(device, state, prefiltered.levels))
    state.texture(REFLECTION_UNIT, gl.GL_TEXTURE_2D, handle.name)


def bind_background(device: Device, state: GLState, panorama: Panorama) -> None:
    """At its own size, as far as the driver allows."""

    def upload() -> Handle:
        fits = max(panorama.pixels.shape) <= device.largest_texture
        return _uploaded(
            device,
            state,
            [panorama.pixels if fits else resized(panorama.pixels, device.largest_texture // 2)],
        )

    state.texture(REFLECTION_UNIT, gl.GL_TEXTURE_2D, device.shared.kept(panorama, "background", upload).name)


def _uploaded(device: Device, state: GLState, levels: Sequence[Floats]) -> Handle:
    flat = gl.GL_TEXTURE_2D
    handle = new_texture(device, state, REFLECTION_UNIT, flat, gl.GL_LINEAR)
    for level, pixels in enumerate(levels):
        texels = np.ascontiguousarray(np.minimum(pixels, _BRIGHTEST), np.float32)
        size = texels.shape[1], texels.shape[0]
        gl.glTexImage2D(flat, level, gl.GL_RGB16F, *size, 0, gl.GL_RGB, gl.GL_FLOAT, texels.ctypes.data)
    gl.glTexParameteri(flat, gl.GL_TEXTURE_MAX_LEVEL, len(levels) - 1)
    gl.glTexParameteri(flat, gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR_MIPMAP_LINEAR)
    gl.glTexParameteri(flat, gl.GL_TEXTURE_WRAP_T, gl.GL_CLAMP_TO_EDGE)
    return handle
