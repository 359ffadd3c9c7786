"""Whose GL context we draw in: a pyglet window's, or one that another library has made current."""

import ctypes
import secrets
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import pyglet.gl as gl

from engine_plugin.render.gl.objects import Device, Store
from engine_plugin.render.gl.state import GLState


class Host(Protocol):
    def entered(self) -> AbstractContextManager[Device]:
        """Make GL calls only within this."""

    def pixel_ratio(self) -> float: ...

    def window_box(self, viewport: tuple[int, ...]) -> list[float]:
        """A viewport in the coordinates of the host's mouse. Its height is negative where y runs down."""


class PygletHost:
    def __init__(self, window: Any) -> None:
        self._window = window

    def entered(self) -> AbstractContextManager[Device]:
        return nullcontext(current_device(self._window))

    def pixel_ratio(self) -> float:
        return float(self._window.get_pixel_ratio())

    def window_box(self, viewport: tuple[int, ...]) -> list[float]:
        # Not the pixel ratio: on a dense screen, pyglet counts in points only if told to stretch.
        scale = self._window.get_size()[0] / max(self._window.get_framebuffer_size()[0], 1)
        return [scale * number for number in viewport]


class OtherHost:
    """It draws in whichever context is current. `window` is only asked for its size, if it is pygame's."""

    def __init__(self, window: Any) -> None:
        self._window = window

    @contextmanager
    def entered(self) -> Iterator[Device]:
        # pyglet's functions refuse to run, on Windows or with debug_gl, unless it believes in a context.
        known = gl.current_context
        gl.current_context = known or self  # type: ignore[assignment]
        try:
            yield _swept(_marked_device())
        finally:
            gl.current_context = known

    def pixel_ratio(self) -> float:
        return 1.0

    def window_box(self, viewport: tuple[int, ...]) -> list[float]:
        x, y, width, height = viewport
        if not type(self._window).__module__.startswith("pygame"):
            return [x, y, width, height]
        size = self._window.get_size() if hasattr(self._window, "get_size") else self._window.size
        return [x, size[1] - y, width, -height]


_shared_stores: WeakKeyDictionary[object, Store] = WeakKeyDictionary()
_devices: WeakKeyDictionary[object, Device] = WeakKeyDictionary()
_marked: list[tuple["_Mark", Device]] = []
_MOST_MARKED = 16  # Nothing tells when another library's context has gone.


def current_device(window: Any) -> Device:
    """That of pyglet's current context, or else of `window`."""
    context, shadow = gl.current_context, getattr(gl, "_shadow_window", None)
    if context is None or (shadow is not None and context is shadow.context):
        if window.context is None:
            raise RuntimeError("the window is closed: open another, and pass it to install")
        window.switch_to()
        context = window.context
    if threading.current_thread() is not threading.main_thread() and not _has_context():
        raise RuntimeError("no GL context is current on this thread: draw on the one that opened the window")
    device = _devices.get(context)
    if device is None:
        for closed in [known for known in _devices if getattr(known, "canvas", True) is None]:
            del _devices[closed]
        device = _devices[context] = Device(_shared_stores.setdefault(context.object_space, Store()))
    return _swept(device)


def _has_context() -> bool:
    try:
        return bool(gl.glGetString(gl.GL_VERSION))
    except gl.GLException:  # Without one, Windows reports an error, which pyglet's `debug_gl` raises.
        return False


def _swept(device: Device) -> Device:
    """Frees what has been let go of."""
    device.own.sweep()
    device.shared.sweep()
    return device


class _Mark:
    """Two objects by which a context is known again.

    A handle would not do: a new one may get an old one's.
    """

    def __init__(self) -> None:
        self._text, self._shader = secrets.token_hex(8).encode(), gl.glCreateShader(gl.GL_VERTEX_SHADER)
        texts = (ctypes.c_char_p * 1)(self._text)
        gl.glShaderSource(
            self._shader, 1, ctypes.cast(texts, ctypes.POINTER(ctypes.POINTER(ctypes.c_char))), None
        )
        # Contexts may share shaders, but never vertex arrays.
        self._array = gl.GLuint()
        gl.glGenVertexArrays(1, self._array)
        with GLState() as state:
            state.vertex_array(self._array.value)

    def is_current(self) -> bool:
        if not (gl.glIsShader(self._shader) and gl.glIsVertexArray(self._array)):
            return False
        text = ctypes.create_string_buffer(32)
        gl.glGetShaderSource(self._shader, len(text), None, text)
        return text.value == self._text


def _marked_device() -> Device:
    if not _has_context():
        raise RuntimeError(
            "no OpenGL context is current on this thread. With pygame, pass pygame.OPENGL to set_mode"
        )
    for mark, device in _marked:
        if mark.is_current():
            return device
    device = Device(Store())
    _marked[:] = [(_Mark(), device), *_marked[: _MOST_MARKED - 1]]
    return device
