"""A window that suits 3D, with or without a display. pyglet is imported only when one is opened."""

import os
import sys
from typing import TYPE_CHECKING, Any

from engine_plugin.assets.arrays import finite

if TYPE_CHECKING:
    from PIL.Image import Image

_LARGEST = 16_384  # pixels a side
_LINUX = sys.platform.startswith("linux")
_REMEDIES = {
    "win32": "Install the driver from your graphics card's maker. In a virtual machine or on a server, "
    "put Mesa's opengl32.dll beside python.exe",
    "darwin": "macOS has it built in, but only for a user who is logged in to the desktop",
}
_MESA = (
    "Install a graphics driver or Mesa: on Debian or Ubuntu `apt install libegl1 libgl1 libgl1-mesa-dri`, "
    "on Fedora `dnf install mesa-libEGL mesa-libGL mesa-dri-drivers`"
)


def has_display() -> bool:
    """Whether a window can be shown. On Linux, that takes an X or XWayland server that answers."""
    if not _LINUX:
        return True
    if not os.environ.get("DISPLAY"):
        return False
    import ctypes

    try:
        xlib = ctypes.CDLL("libX11.so.6")
    except OSError:
        return False
    xlib.XInitThreads()  # pyglet needs this to be the first call
    xlib.XOpenDisplay.restype = ctypes.c_void_p
    # It stays open, since a server resets when its last client leaves.
    return bool(xlib.XOpenDisplay(None))


def open_window(
    width: int = 1280,
    height: int = 720,
    caption: str = "esper-rig",
    *,
    headless: bool | None = None,
    samples: int = 4,
    **options: Any,
) -> Any:
    """A pyglet window with OpenGL 3.3, 24-bit depth, and multisampling where the driver has it.

    A `headless` one is never shown, and on Linux needs no display. By default that is chosen if there is no
    display. Call this before anything imports `pyglet.window`, `pyglet.gl` or `pyglet.text`: pyglet settles
    on a display then. `options` go to `pyglet.window.Window`. Raises `OSError` if there is no usable GL.

    It turns off pyglet's check for errors after each GL call, unless PYGLET_DEBUG_GL is set.
    """
    size = {
        "width": int(finite(width, "width", 1, _LARGEST)),
        "height": int(finite(height, "height", 1, _LARGEST)),
    }
    samples = int(finite(samples, "samples", 0, 64))
    import pyglet

    settled = "pyglet.gl" in sys.modules or "pyglet.window" in sys.modules
    if headless is None:
        headless = bool(pyglet.options.headless) or not has_display()
    elif not headless and not has_display():
        raise OSError("there is no display to show a window on. Set DISPLAY, or run headless")
    if headless and _LINUX and not settled:
        pyglet.options.headless = True
    _skip_gl_checks()
    try:
        from engine_plugin.render.gl.window import create_window

        shown = {"caption": caption, "resizable": True, "visible": not headless}
        return create_window(samples, headless, **size, **(shown | options))
    except TypeError:
        raise
    except Exception as error:  # a missing library or driver surfaces as nearly any type
        remedy = _REMEDIES.get(sys.platform, _MESA)
        raise OSError(f"no usable OpenGL 3.3 ({type(error).__name__}: {error}). {remedy}") from error


def screenshot(window: Any) -> "Image":
    """What has been drawn into a window since its last flip, as a Pillow RGB image.

    For a window of another library, it is the viewport of the framebuffer that is bound.
    """
    is_pyglet = hasattr(window, "switch_to")
    if not is_pyglet:
        prepare_for_other_host()
    from engine_plugin.render.gl.reading import read_viewport, read_window

    return read_window(window) if is_pyglet else read_viewport(window)


def prepare_for_other_host() -> None:
    """Importing pyglet.gl would otherwise open a window, and make that one's context current."""
    import pyglet

    if "pyglet.gl" not in sys.modules:
        pyglet.options.shadow_window = False
    _skip_gl_checks()


def _skip_gl_checks() -> None:
    import pyglet

    if "pyglet.gl" not in sys.modules and "PYGLET_DEBUG_GL" not in os.environ:
        pyglet.options.debug_gl = False
