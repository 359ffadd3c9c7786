"""Makes a window. pyglet's options must be set before this is imported."""

import functools
from typing import Any

import pyglet
import pyglet.gl as gl

from engine_plugin.render.gl.offscreen import OffscreenWindow


def create_window(samples: int, offscreen: bool, **options: Any) -> Any:
    """With the most samples up to `samples` that the driver offers."""
    # Without a display, pyglet draws into an EGL pixel buffer, whose pixels are as sure as a framebuffer's.
    make: Any = pyglet.window.Window
    if offscreen and not pyglet.options.headless:
        make, samples = functools.partial(OffscreenWindow, samples=samples), 0
    screen = pyglet.display.get_display().get_default_screen()
    failure: Exception = OSError("the driver offers no format with 8-bit colour and 24-bit depth")
    for count in dict.fromkeys([samples, min(samples, 4), min(samples, 2), 0]):
        multisampling = {"sample_buffers": 1, "samples": count} if count > 1 else {}
        bits = {"red_size": 8, "green_size": 8, "blue_size": 8, "depth_size": 24}
        wanted = gl.Config(double_buffer=True, major_version=3, minor_version=3, **bits, **multisampling)  # type: ignore[abstract]
        # EGL lists the deepest colour first, which may be 10-bit or floating point.
        for config in sorted(screen.get_matching_configs(wanted), key=lambda found: found.red_size != 8)[:1]:
            try:
                return make(config=config, **options)
            except (gl.ContextException, gl.GLException, pyglet.window.WindowException) as error:
                failure = error
    raise failure
