"""Changes GL state, and puts back whatever it changed."""

from collections.abc import Callable, Hashable
from typing import Any, Self

import pyglet.gl as gl

_integers = (gl.GLint * 4)()
_floats = (gl.GLfloat * 4)()

_BINDINGS = {
    gl.GL_ARRAY_BUFFER: gl.GL_ARRAY_BUFFER_BINDING,
    gl.GL_PIXEL_PACK_BUFFER: gl.GL_PIXEL_PACK_BUFFER_BINDING,
    gl.GL_PIXEL_UNPACK_BUFFER: gl.GL_PIXEL_UNPACK_BUFFER_BINDING,
    gl.GL_TEXTURE_2D: gl.GL_TEXTURE_BINDING_2D,
    gl.GL_TEXTURE_2D_ARRAY: gl.GL_TEXTURE_BINDING_2D_ARRAY,
    gl.GL_DRAW_FRAMEBUFFER: gl.GL_DRAW_FRAMEBUFFER_BINDING,
    gl.GL_READ_FRAMEBUFFER: gl.GL_READ_FRAMEBUFFER_BINDING,
}
_EXISTS: dict[Hashable, Callable[[int], Any]] = {
    **dict.fromkeys(_BINDINGS, gl.glIsBuffer),
    gl.GL_DRAW_FRAMEBUFFER: gl.glIsFramebuffer,
    gl.GL_READ_FRAMEBUFFER: gl.glIsFramebuffer,
    gl.GL_CURRENT_PROGRAM: gl.glIsProgram,
    gl.GL_VERTEX_ARRAY_BINDING: gl.glIsVertexArray,
}
_UNPACKING = (
    gl.GL_UNPACK_ROW_LENGTH,
    gl.GL_UNPACK_SKIP_ROWS,
    gl.GL_UNPACK_SKIP_PIXELS,
    gl.GL_UNPACK_SWAP_BYTES,
)
_BLEND_FACTORS = (gl.GL_BLEND_SRC_RGB, gl.GL_BLEND_DST_RGB, gl.GL_BLEND_SRC_ALPHA, gl.GL_BLEND_DST_ALPHA)


def get_integer(name: int) -> int:
    gl.glGetIntegerv(name, _integers)
    return _integers[0]


def get_float(name: int) -> float:
    gl.glGetFloatv(name, _floats)
    return float(_floats[0])


def get_viewport() -> tuple[int, ...]:
    gl.glGetIntegerv(gl.GL_VIEWPORT, _integers)
    return tuple(_integers)


def _write_enabled(capability: int, enabled: int) -> None:
    (gl.glEnable if enabled else gl.glDisable)(capability)


def _if_alive(key: Hashable, found: Any) -> Any:
    """0 for an object that has gone meanwhile: pyglet deletes its own whenever Python collects them."""
    is_texture = isinstance(key, tuple) and key[-1] in _BINDINGS  # a unit and a target
    exists = gl.glIsTexture if is_texture else _EXISTS.get(key)
    return found if exists is None or exists(found) else 0


class GLState:
    """Use it in a `with` block. It reads a setting when it first writes it, and skips idle writes."""

    def __init__(self) -> None:
        self._now: dict[Hashable, Any] = {}
        # For each setting that was changed: its writer, the writer's first arguments, and the value found.
        self._undo: dict[Hashable, tuple[Callable[..., Any], tuple[int, ...], Any]] = {}
        self._found_unit = self._unit = 0  # not yet read

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for key, (write, where, found) in reversed(self._undo.items()):
            write(*where, found and _if_alive(key, found))
        if self._unit != self._found_unit:
            gl.glActiveTexture(self._found_unit)

    def restore(self, *keys: Hashable) -> None:
        """Puts some settings back early. A key is a capability, a binding target or GL_VIEWPORT."""
        for key in keys:
            if key in self._undo:
                write, where, found = self._undo.pop(key)
                self._now[key] = _if_alive(key, found)
                write(*where, self._now[key])

    def enable(self, capability: int, enabled: bool = True) -> None:
        self._set(capability, enabled, gl.glIsEnabled, capability, _write_enabled, capability)

    def disable(self, *capabilities: int) -> None:
        for capability in capabilities:
            self._set(capability, False, gl.glIsEnabled, capability, _write_enabled, capability)

    def program(self, name: int) -> None:
        self._set_integer(gl.GL_CURRENT_PROGRAM, gl.glUseProgram, name)

    def vertex_array(self, name: int) -> None:
        self._set_integer(gl.GL_VERTEX_ARRAY_BINDING, gl.glBindVertexArray, name)

    def depth_test(self, function: int, write: bool) -> None:
        self.enable(gl.GL_DEPTH_TEST)
        self._set_integer(gl.GL_DEPTH_FUNC, gl.glDepthFunc, function)
        self.depth_write(write)

    def depth_write(self, write: bool) -> None:
        self._set_integer(gl.GL_DEPTH_WRITEMASK, gl.glDepthMask, write)

    def front_face(self, *, flipped: bool) -> None:
        self._set_integer(gl.GL_FRONT_FACE, gl.glFrontFace, gl.GL_CW if flipped else gl.GL_CCW)

    def cull_back_faces(self, cull: bool) -> None:
        self.enable(gl.GL_CULL_FACE, cull)
        if cull:
            self._set_integer(gl.GL_CULL_FACE_MODE, gl.glCullFace, gl.GL_BACK)

    def blend_over(self) -> None:
        self.enable(gl.GL_BLEND)
        over = gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA, gl.GL_ONE, gl.GL_ONE_MINUS_SRC_ALPHA
        self._set_several(_BLEND_FACTORS, get_integer, gl.glBlendFuncSeparate, over)
        equations = gl.GL_BLEND_EQUATION_RGB, gl.GL_BLEND_EQUATION_ALPHA
        self._set_several(equations, get_integer, gl.glBlendEquationSeparate, (gl.GL_FUNC_ADD,) * 2)

    def polygon_offset(self, factor: float, units: float) -> None:
        self.enable(gl.GL_POLYGON_OFFSET_FILL)
        names = gl.GL_POLYGON_OFFSET_FACTOR, gl.GL_POLYGON_OFFSET_UNITS
        self._set_several(names, get_float, gl.glPolygonOffset, (factor, units))

    def viewport(self, *box: int) -> None:
        self._set(gl.GL_VIEWPORT, box, lambda _: get_viewport(), None, lambda new: gl.glViewport(*new))

    def buffer(self, target: int, name: int) -> None:
        self._set(target, name, get_integer, _BINDINGS[target], gl.glBindBuffer, target)

    def framebuffer(self, target: int, name: int) -> None:
        self._set(target, name, get_integer, _BINDINGS[target], gl.glBindFramebuffer, target)

    def pixel_store(self, name: int, value: int) -> None:
        self._set(name, value, get_integer, name, gl.glPixelStorei, name)

    def plain_unpacking(self) -> None:
        """For uploads of tight rows from our own memory."""
        self.buffer(gl.GL_PIXEL_UNPACK_BUFFER, 0)
        for name in _UNPACKING:
            self.pixel_store(name, 0)

    def texture(self, unit: int, target: int, name: int, *, edit: bool = False) -> None:
        """Binds a texture, with its own sampling. To `edit` it, its unit stays active."""
        key = unit, target
        if key not in self._now:
            self._activate(unit)
            self._set((unit,), 0, get_integer, gl.GL_SAMPLER_BINDING, gl.glBindSampler, unit)
        self._set(key, name, get_integer, _BINDINGS[target], self._write_texture, unit, target)
        if edit:
            self._activate(unit)

    def _write_texture(self, unit: int, target: int, name: int) -> None:
        self._activate(unit)
        gl.glBindTexture(target, name)

    def _activate(self, unit: int) -> None:
        if not self._unit:
            self._unit = self._found_unit = get_integer(gl.GL_ACTIVE_TEXTURE)
        if self._unit != gl.GL_TEXTURE0 + unit:
            self._unit = gl.GL_TEXTURE0 + unit
            gl.glActiveTexture(self._unit)

    def _set_integer(self, name: int, write: Callable[..., Any], value: int) -> None:
        self._set(name, value, get_integer, name, write)

    def _set_several(
        self, names: tuple[int, ...], read: Callable[[int], Any], write: Callable[..., Any], values: Any
    ) -> None:
        self._set(names, values, lambda each: tuple(map(read, each)), names, lambda new: write(*new))

    def _set(
        self,
        key: Hashable,
        value: Any,
        read: Callable[..., Any],
        query: Any,
        write: Callable[..., Any],
        *where: int,
    ) -> None:
        """`read(query)` gives the setting, and `write(*where, value)` changes it."""
        now = self._now.get(key)
        if now is None:
            now = read(query)
        self._now[key] = value
        if now != value:
            self._undo.setdefault(key, (write, where, now))
            write(*where, value)
