"""Owns GL objects, context by context."""

import ctypes
import functools
import re
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

import pyglet.gl as gl

from engine_plugin.render.gl.state import get_integer

_T = TypeVar("_T")

# For each kind, the functions that make and delete one.
BUFFER, TEXTURE = ("glGenBuffers", "glDeleteBuffers"), ("glGenTextures", "glDeleteTextures")
VERTEX_ARRAY = "glGenVertexArrays", "glDeleteVertexArrays"
FRAMEBUFFER = "glGenFramebuffers", "glDeleteFramebuffers"
PROGRAM = "glCreateProgram", "glDeleteProgram"

_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")


class Store:
    """The objects of one context, or of all contexts that share them."""

    def __init__(self) -> None:
        self.doomed: deque[tuple[tuple[str, str], int]] = deque()
        self.lasting: dict[Hashable, Any] = {}
        self.while_used: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._by_owner: WeakKeyDictionary[object, dict[Hashable, Any]] = WeakKeyDictionary()

    def kept(self, owner: object | None, key: Hashable, build: Callable[[], _T]) -> _T:
        """What `build` gives, kept until `owner` goes, or with None for good. It must not refer to it."""
        known = self.lasting if owner is None else self._by_owner.get(owner)
        if known is None:
            known = self._by_owner[owner] = {}
        found: _T | None = known.get(key)
        if found is None:
            found = known[key] = build()
        return found

    def sweep(self) -> None:
        while self.doomed:
            kind, name = self.doomed.popleft()
            if kind == PROGRAM:
                gl.glDeleteProgram(name)
            else:
                getattr(gl, kind[1])(1, gl.GLuint(name))


class Handle:
    """One GL object. A finaliser can run on any thread, so it only queues the object for the next sweep."""

    name = 0

    def __init__(self, store: Store, kind: tuple[str, str]) -> None:
        self._doomed, self._kind = store.doomed, kind
        if kind == PROGRAM:
            self.name = gl.glCreateProgram()
        else:
            name = gl.GLuint()
            getattr(gl, kind[0])(1, name)
            self.name = name.value

    def __del__(self) -> None:
        if self.name:
            self._doomed.append((self._kind, self.name))


class Device:
    """A context. Vertex arrays and framebuffers are its `own`, and other objects are `shared`."""

    def __init__(self, shared: Store) -> None:
        renderer, version = (_text(gl.glGetString(name)) for name in (gl.GL_RENDERER, gl.GL_VERSION))
        self.name = f"{renderer}, OpenGL {version}"
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < (3, 3):
            raise OSError(f"esper-rig needs OpenGL 3.3, but the window has {self.name}")
        self.own, self.shared = Store(), shared
        self.largest_texture = get_integer(gl.GL_MAX_TEXTURE_SIZE)
        self.software = any(word in self.name.lower() for word in _SOFTWARE)
        # In software it costs several times more.
        extensions = (
            _text(gl.glGetStringi(gl.GL_EXTENSIONS, n)) for n in range(get_integer(gl.GL_NUM_EXTENSIONS))
        )
        self.anisotropic = not self.software and "GL_EXT_texture_filter_anisotropic" in extensions


def _text(pointer: Any) -> str:
    return (ctypes.cast(pointer, ctypes.c_char_p).value or b"").decode(errors="replace")


def floats_pointer(array: Any) -> Any:
    """For GL functions that take a `GLfloat *`. It keeps the float32 array alive, and shows its edits."""
    return _floats_type(array.size).from_buffer(array)


def address_of_array(array: Any) -> int:
    """Several times quicker than `array.ctypes.data`, for an array that is writable and not empty."""
    return ctypes.addressof(ctypes.c_char.from_buffer(array))


@functools.cache
def _floats_type(count: int) -> Any:
    return ctypes.c_float * count  # ctypes itself keeps it only until the next collection
