"""Changes GL state, and puts back whatever it changed."""

from collections.abc import Callable, Hashable
from typing import Any, Self

from pyglet import gl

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
_UNPACKING = (
    gl.GL_UNPACK_ROW_LENGTH,
    gl.GL_UNPACK_SKIP_ROWS,
    gl.GL_UNPACK_SKIP_PIXELS,
    gl.GL_UNPACK_IMAGE_HEIGHT,
    gl.GL_UNPACK_SKIP_IMAGES,
    gl.GL_UNPACK_SWAP_BYTES,
)
_BLEND_FACTORS = (gl.GL_BLEND_SRC_RGB, gl.GL_BLEND_DST_RGB, gl.GL_BLEND_SRC_ALPHA, gl.GL_BLEND_DST_ALPHA)


def get_integer(name: int) -> int:
    gl.glGetIntegerv(name, _integers)
    return int(_integers[0])


def get_float(name: int) -> float:
    gl.glGetFloatv(name, _floats)
    return float(_floats[0])


def get_viewport() -> tuple[int, ...]:
    gl.glGetIntegerv(gl.GL_VIEWPORT, _integers)
    return tuple(_integers)


def _write_enabled(capability: int, enabled: int) -> None:
    (gl.glEnable if enabled else gl.glDisable)(capability)


class State:
    """Use it in a `with` block. It reads a setting when it first writes it, and skips idle writes."""

    def __init__(self) -> None:
        self._now: dict[Hashable, tuple[Any, ...]] = {}
        self._found: dict[Hashable, tuple[Callable[..., Any], tuple[Any, ...]]] = {}
        self._found_unit = self._unit = 0  # not yet read

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.restore(*self._found)
        if self._unit != self._found_unit:
            gl.glActiveTexture(self._found_unit)

    def restore(self, *keys: Hashable) -> None:
        """Puts some settings back early. A key is a capability, a binding target or GL_VIEWPORT."""
        for key in keys:
            if key in self._found:
                write, values = self._found[key]
                if self._now[key] != values:
                    self._now[key] = values
                    write(*values)

    def enable(self, capability: int, enabled: bool = True) -> None:
        self._set(
            capability,
            _write_enabled,
            (capability, enabled),
            lambda: (capability, gl.glIsEnabled(capability)),
        )

    def disable(self, *capabilities: int) -> None:
        for capability in capabilities:
            self.enable(capability, False)

    def program(self, name: int) -> None:
        self._set_integer(gl.GL_CURRENT_PROGRAM, gl.glUseProgram, name)

    def vertex_array(self, name: int) -> None:
        self._set_integer(gl.GL_VERTEX_ARRAY_BINDING, gl.glBindVertexArray, name)

    def depth_test(self, function: int, write: bool) -> None:
        self.enable(gl.GL_DEPTH_TEST)
        self._set_integer(gl.GL_DEPTH_FUNC, gl.glDepthFunc, function)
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
        self._set_integers(_BLEND_FACTORS, gl.glBlendFuncSeparate, over)
        equations = gl.GL_BLEND_EQUATION_RGB, gl.GL_BLEND_EQUATION_ALPHA
        self._set_integers(equations, gl.glBlendEquationSeparate, (gl.GL_FUNC_ADD, gl.GL_FUNC_ADD))

    def polygon_offset(self, factor: float, units: float) -> None:
        self.enable(gl.GL_POLYGON_OFFSET_FILL)
        names = gl.GL_POLYGON_OFFSET_FACTOR, gl.GL_POLYGON_OFFSET_UNITS
        self._set(names, gl.glPolygonOffset, (factor, units), lambda: tuple(map(get_float, names)))

    def viewport(self, *box: int) -> None:
        self._set(gl.GL_VIEWPORT, gl.glViewport, box, get_viewport)

    def buffer(self, target: int, name: int) -> None:
        self._bind(target, gl.glBindBuffer, name)

    def framebuffer(self, target: int, name: int) -> None:
        self._bind(target, gl.glBindFramebuffer, name)

    def pixel_store(self, name: int, value: int) -> None:
        self._set(name, gl.glPixelStorei, (name, value), lambda: (name, get_integer(name)))

    def plain_unpacking(self) -> None:
        """For uploads of tight rows from our own memory."""
        self.buffer(gl.GL_PIXEL_UNPACK_BUFFER, 0)
        self.pixel_store(gl.GL_UNPACK_ALIGNMENT, 4)
        for name in _UNPACKING:
            self.pixel_store(name, 0)

    def texture(self, unit: int, target: int, name: int, *, edit: bool = False) -> None:
        """Binds a texture, with its own sampling. To `edit` it, its unit stays active."""
        key, values = (unit, target), (unit, target, name)
        if key not in self._now:
            self._activate(unit)
            self._set(
                (unit, "sampler"),
                gl.glBindSampler,
                (unit, 0),
                lambda: (unit, get_integer(gl.GL_SAMPLER_BINDING)),
            )
        self._set(key, self._write_texture, values, lambda: (unit, target, get_integer(_BINDINGS[target])))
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

    def _bind(self, target: int, write: Callable[..., Any], name: int) -> None:
        self._set(target, write, (target, name), lambda: (target, get_integer(_BINDINGS[target])))

    def _set_integer(self, name: int, write: Callable[..., Any], value: int) -> None:
        self._set(name, write, (value,), lambda: (get_integer(name),))

    def _set_integers(
        self, names: tuple[int, ...], write: Callable[..., Any], values: tuple[int, ...]
    ) -> None:
        self._set(names, write, values, lambda: tuple(map(get_integer, names)))

    def _set(
        self,
        key: Hashable,
        write: Callable[..., Any],
        values: tuple[Any, ...],
        read: Callable[[], tuple[Any, ...]],
    ) -> None:
        now = self._now.get(key)
        if now is None:
            now = self._now[key] = read()
            self._found[key] = write, now
        if now != values:
            self._now[key] = values
            write(*values)
