"""Makes a window and reads its pixels. pyglet's options must be set before this is imported."""

from typing import TYPE_CHECKING, Any

import pyglet
import pyglet.gl as gl

from engine_plugin.render.gl.objects import FRAMEBUFFER, Device, Handle, current_device
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.gl.textures import COLOR_UNIT, new_texture

if TYPE_CHECKING:
    from PIL.Image import Image


def create_window(samples: int, **options: Any) -> Any:
    """With the most samples up to `samples` that the driver offers."""
    screen = pyglet.display.get_display().get_default_screen()
    failure: Exception = OSError("the driver offers no format with 8-bit colour and 24-bit depth")
    for count in dict.fromkeys([samples, min(samples, 4), min(samples, 2), 0]):
        multisampling = {"sample_buffers": 1, "samples": count} if count > 1 else {}
        bits = {"red_size": 8, "green_size": 8, "blue_size": 8, "depth_size": 24}
        wanted = gl.Config(double_buffer=True, major_version=3, minor_version=3, **bits, **multisampling)  # type: ignore[abstract]
        # EGL lists the deepest colour first, which may be 10-bit or floating point.
        for config in sorted(screen.get_matching_configs(wanted), key=lambda found: found.red_size != 8)[:1]:
            try:
                return pyglet.window.Window(config=config, **options)
            except (gl.ContextException, gl.GLException, pyglet.window.WindowException) as error:
                failure = error
    raise failure


def read_pixels(window: Any) -> "Image":
    from PIL import Image

    window.switch_to()
    width, height = window.get_framebuffer_size()
    pixels = (gl.GLubyte * (4 * width * height))()
    with GLState() as state:
        state.framebuffer(gl.GL_READ_FRAMEBUFFER, 0)
        device = current_device(window)
        if device.software and window.config.sample_buffers:
            _read_from_resolved_copy(device, state, width, height)
        state.buffer(gl.GL_PIXEL_PACK_BUFFER, 0)
        state.pixel_store(gl.GL_PACK_ALIGNMENT, 4)
        for name in (gl.GL_PACK_ROW_LENGTH, gl.GL_PACK_SKIP_ROWS, gl.GL_PACK_SKIP_PIXELS):
            state.pixel_store(name, 0)
        gl.glReadPixels(0, 0, width, height, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)
    return Image.frombytes("RGB", (width, height), bytes(pixels), "raw", "RGBX", 0, -1)


def _read_from_resolved_copy(device: Device, state: GLState, width: int, height: int) -> None:
    """Asked for a multisampled window's pixels, llvmpipe gives one sample of each. A blit averages them."""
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
