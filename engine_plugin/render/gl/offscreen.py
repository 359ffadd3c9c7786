"""A window that is never shown.

Its own pixels are undefined on Windows and macOS, so it has a framebuffer.
"""

from typing import Any

import pyglet
import pyglet.gl as gl

from engine_plugin.render.gl.state import get_integer

_ATTACHMENTS = {gl.GL_COLOR_ATTACHMENT0: gl.GL_RGBA8, gl.GL_DEPTH_STENCIL_ATTACHMENT: gl.GL_DEPTH24_STENCIL8}


class OffscreenWindow(pyglet.window.Window):  # type: ignore[misc]
    """It has exactly the pixels that were asked for, however dense the screen is."""

    framebuffer = 0

    def __init__(self, width: int, height: int, samples: int, **options: Any) -> None:
        self._pixels = width, height
        super().__init__(width, height, **options)
        self.switch_to()
        name, self._buffers = gl.GLuint(), (gl.GLuint * len(_ATTACHMENTS))()
        gl.glGenFramebuffers(1, name)
        gl.glGenRenderbuffers(len(self._buffers), self._buffers)
        self.framebuffer = name.value
        self._samples = min(samples, get_integer(gl.GL_MAX_SAMPLES)) * (samples > 1)
        self._allocate()

    def get_size(self) -> tuple[int, int]:
        return self._pixels

    def get_framebuffer_size(self) -> tuple[int, int]:
        return self._pixels

    @property
    def scale(self) -> float:
        return 1.0

    def set_size(self, width: int, height: int) -> None:
        super().set_size(width, height)
        self._pixels = width, height
        self.switch_to()
        self._allocate()

    def switch_to(self) -> None:
        super().switch_to()
        self._bind_in_place_of_zero()

    def clear(self) -> None:
        self._bind_in_place_of_zero()
        super().clear()

    def _bind_in_place_of_zero(self) -> None:
        """A game that is done with a framebuffer of its own binds 0."""
        if self.framebuffer and not get_integer(gl.GL_DRAW_FRAMEBUFFER_BINDING):
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.framebuffer)

    def _allocate(self) -> None:
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.framebuffer)
        for buffer, (attachment, stored) in zip(self._buffers, _ATTACHMENTS.items(), strict=True):
            gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, buffer)
            gl.glRenderbufferStorageMultisample(gl.GL_RENDERBUFFER, self._samples, stored, *self._pixels)
            gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, attachment, gl.GL_RENDERBUFFER, buffer)
        gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, 0)
        if gl.glCheckFramebufferStatus(gl.GL_FRAMEBUFFER) != gl.GL_FRAMEBUFFER_COMPLETE:
            raise OSError(f"the driver cannot draw {self._pixels[0]}x{self._pixels[1]} pixels off screen")
        gl.glViewport(0, 0, *self._pixels)
