"""Reads back what has been drawn."""

from typing import TYPE_CHECKING, Any

import pyglet.gl as gl

from engine_plugin.render.gl.hosts import OtherHost, current_device
from engine_plugin.render.gl.objects import FRAMEBUFFER, Device, Handle
from engine_plugin.render.gl.state import GLState, get_integer, get_viewport
from engine_plugin.render.gl.textures import COLOR_UNIT, new_texture

if TYPE_CHECKING:
    from PIL.Image import Image


def read_window(window: Any) -> "Image":
    """A pyglet window's own pixels."""
    # Without a window of its own to show them in, a game that has bound 0 has drawn there.
    if gl.current_context is not window.context:
        window.switch_to()
    own = getattr(window, "framebuffer", 0) * bool(get_integer(gl.GL_DRAW_FRAMEBUFFER_BINDING))
    window.switch_to()
    return _read(current_device(window), own, 0, 0, *window.get_framebuffer_size())


def read_viewport(window: Any) -> "Image":
    """From the framebuffer that another library is drawing into."""
    with OtherHost(window).entered() as device:
        return _read(device, get_integer(gl.GL_DRAW_FRAMEBUFFER_BINDING), *get_viewport())


def _read(device: Device, framebuffer: int, x: int, y: int, width: int, height: int) -> "Image":
    from PIL import Image

    pixels = (gl.GLubyte * (4 * width * height))()
    with GLState() as state:
        state.framebuffer(gl.GL_READ_FRAMEBUFFER, framebuffer)
        state.framebuffer(gl.GL_DRAW_FRAMEBUFFER, framebuffer)
        # Asked for a multisampled window's pixels, llvmpipe gives one sample of each. A blit averages them.
        if (framebuffer or device.software) and get_integer(gl.GL_SAMPLE_BUFFERS):
            _read_from_resolved_copy(device, state, x + width, y + height)
        state.buffer(gl.GL_PIXEL_PACK_BUFFER, 0)
        state.pixel_store(gl.GL_PACK_ALIGNMENT, 4)
        for name in (gl.GL_PACK_ROW_LENGTH, gl.GL_PACK_SKIP_ROWS, gl.GL_PACK_SKIP_PIXELS):
            state.pixel_store(name, 0)
        gl.glReadPixels(x, y, width, height, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)
    return Image.frombytes("RGB", (width, height), bytes(pixels), "raw", "RGBX", 0, -1)


def _read_from_resolved_copy(device: Device, state: GLState, width: int, height: int) -> None:
    flat, box = gl.GL_TEXTURE_2D, (0, 0, width, height)
    # Both handles go when this returns, but their objects stay until the next sweep.
    texture, copy = (
        new_texture(device, state, COLOR_UNIT, flat, gl.GL_NEAREST),
        Handle(device.own, FRAMEBUFFER),
    )
    gl.glTexImage2D(flat, 0, gl.GL_RGBA8, width, height, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, None)
    state.framebuffer(gl.GL_DRAW_FRAMEBUFFER, copy.name)
    gl.glFramebufferTexture2D(gl.GL_DRAW_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, flat, texture.name, 0)
    state.disable(gl.GL_SCISSOR_TEST, gl.GL_FRAMEBUFFER_SRGB)
    gl.glBlitFramebuffer(*box, *box, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)
    state.framebuffer(gl.GL_READ_FRAMEBUFFER, copy.name)
