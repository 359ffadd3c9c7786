"""Hands the `uniforms` of a game's `Shader` to its program."""

import ctypes
from typing import Any

import numpy as np
import pyglet.gl as gl

from engine_plugin.assets.material import Texture
from engine_plugin.assets.shader import Shader
from engine_plugin.render.gl.objects import Device
from engine_plugin.render.gl.programs import Program
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.gl.textures import GAME_UNITS, image_of

# By GL type: the end of the name of the function that sets it, and how many numbers it has.
_SETTERS = {
    getattr(gl, f"GL_{kind}{f'_VEC{size}' if size > 1 else ''}"): (f"{size}{letters}v", size)
    for kind, letters in (("FLOAT", "f"), ("INT", "i"), ("BOOL", "i"), ("UNSIGNED_INT", "ui"))
    for size in (1, 2, 3, 4)
} | {getattr(gl, f"GL_FLOAT_MAT{size}"): (f"Matrix{size}fv", size * size) for size in (2, 3, 4)}
_C_TYPES: dict[str, Any] = {"uiv": ctypes.c_uint, "iv": ctypes.c_int, "fv": ctypes.c_float}


def set_game_uniforms(device: Device, state: GLState, program: Program, shader: Shader) -> None:
    declared = device.shared.kept(program, "declared", lambda: _declared(program.name))
    units = iter(range(GAME_UNITS))
    for name, value in shader.uniforms.items():
        if name not in declared:
            if name.partition(".")[0].partition("[")[0] not in shader.fragment:
                raise ValueError(f"the Shader declares no uniform {name!r}")
            continue  # the compiler found it unused
        kind, length = declared[name]
        if kind == gl.GL_SAMPLER_2D:
            unit = next(units, None)
            if unit is None:
                raise ValueError(f"a Shader can have at most {GAME_UNITS} textures of its own")
            state.texture(unit, gl.GL_TEXTURE_2D, _texture_name(device, state, name, value))
            gl.glUniform1i(program.uniforms[name], unit)
        elif kind in _SETTERS:
            setter, size = _SETTERS[kind]
            _set_numbers(program.uniforms[name], name, value, setter, size, length)
        else:
            raise ValueError(f"uniform {name!r} must be a number, a vector, a square matrix or a sampler2D")


def _texture_name(device: Device, state: GLState, name: str, value: object) -> int:
    if isinstance(value, Texture):
        return image_of(device, state, value).handle.name
    if getattr(value, "target", None) == gl.GL_TEXTURE_2D:
        return int(getattr(value, "id", 0))
    raise ValueError(f"uniform {name!r} takes a Texture or a pyglet texture, not {value!r}")


def _set_numbers(location: int, name: str, value: object, setter: str, size: int, length: int) -> None:
    c_type = next(kind for ending, kind in _C_TYPES.items() if setter.endswith(ending))
    try:
        numbers = np.array(value, dtype=c_type, order="C")
    except (TypeError, ValueError, OverflowError):
        numbers = np.zeros(0)
    if not numbers.size or numbers.size % size or (length == 1 and numbers.size != size):
        raise ValueError(f"uniform {name!r} takes {size * length} numbers, not {value!r}")
    # An array of rows is transposed. A flat matrix is column by column already, as pyglet's are.
    transpose = [numbers.ndim > 1 and numbers.shape[-1] != size] if setter.startswith("Matrix") else []
    pointer = numbers.ctypes.data_as(ctypes.POINTER(c_type))
    getattr(gl, f"glUniform{setter}")(location, min(length, numbers.size // size), *transpose, pointer)


def _declared(program: int) -> dict[str, tuple[int, int]]:
    """The GL type and the length of each uniform in use."""
    count, length, kind, name = gl.GLint(), gl.GLint(), gl.GLenum(), ctypes.create_string_buffer(1024)
    gl.glGetProgramiv(program, gl.GL_ACTIVE_UNIFORMS, count)
    found = {}
    for index in range(count.value):
        gl.glGetActiveUniform(program, index, len(name), None, length, kind, name)
        found[name.value.decode().removesuffix("[0]")] = kind.value, length.value
    return found
