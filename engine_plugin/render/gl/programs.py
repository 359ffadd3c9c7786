"""Compiles shaders. pyglet's own class cannot introspect shadow samplers, nor capture outputs."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyglet.gl as gl

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.shader import Shader
from engine_plugin.render.gl import textures
from engine_plugin.render.gl.objects import PROGRAM, Device, Handle, floats_pointer
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.material_values import slot_field
from engine_plugin.shaders import compose, read_shader
from engine_plugin.shaders.blocks import UniformBlock

_SKINNING_SAMPLERS = {"u_morph_offsets": textures.MORPH_UNIT, "u_palette": textures.PALETTE_UNIT}
_SAMPLERS = _SKINNING_SAMPLERS | {
    **{f"u_{slot_field(slot)}": unit for slot, unit in textures.SLOT_UNITS.items()},
    "u_reflections": textures.REFLECTION_UNIT,
    "u_lamp_shadow_map": textures.LAMP_SHADOW_UNIT,
    "u_shadow_map": textures.SHADOW_UNIT,
}


def matrix_pointer(matrix: Floats) -> Any:
    """Row by row."""
    return floats_pointer(matrix.astype(np.float32, order="C"))


class Uniforms(dict[str, int]):
    """The locations of a program's uniforms. One that it does not use is -1, which GL ignores."""

    def __init__(self, program: int) -> None:
        self._program = program

    def __missing__(self, name: str) -> int:
        self[name] = gl.glGetUniformLocation(self._program, name.encode())
        return self[name]

    def set_samplers(self, *, only_skinning: bool = False) -> None:
        for name, unit in (_SKINNING_SAMPLERS if only_skinning else _SAMPLERS).items():
            gl.glUniform1i(self[name], unit)

    def set_block(self, block: UniformBlock, floats: Any) -> None:
        gl.glUniform4fv(self[block.uniform], block.vectors, floats)

    def set_matrix(self, name: str, matrix: Floats) -> None:
        gl.glUniformMatrix4fv(self[name], 1, True, matrix_pointer(matrix))


class Program:
    def __init__(
        self, device: Device, state: GLState, vertex: str, fragment: str, captured: Sequence[str]
    ) -> None:
        self._handle = Handle(device.shared, PROGRAM)
        self.name = self._handle.name
        _attach(self.name, gl.GL_VERTEX_SHADER, vertex, "the vertex shader")
        _attach(self.name, gl.GL_FRAGMENT_SHADER, fragment, "the fragment shader")
        if captured:
            gl.glTransformFeedbackVaryings(
                self.name, len(captured), _strings(captured), gl.GL_INTERLEAVED_ATTRIBS
            )
        gl.glLinkProgram(self.name)
        if log := _failure(self.name, gl.glGetProgramiv, gl.GL_LINK_STATUS, gl.glGetProgramInfoLog):
            raise ValueError(f"the shaders do not link on {device.name}:\n{log}")
        self.uniforms = Uniforms(self.name)
        self.view: object = None  # the pass whose uniforms it holds
        self.material: object = None  # and the material's
        state.program(self.name)
        self.uniforms.set_samplers()


def our_program(
    device: Device,
    state: GLState,
    vertex: str,
    fragment: str,
    defines: Sequence[str] = (),
    captured: Sequence[str] = (),
) -> Program:
    """From the files of these names."""

    def build() -> Program:
        sources = compose(read_shader(vertex), defines), compose(read_shader(fragment), defines)
        return Program(device, state, *sources, captured)

    return device.shared.kept(None, (vertex, fragment, *defines, *captured), build)


def game_program(device: Device, state: GLState, shader: Shader, defines: Sequence[str]) -> Program:
    """It lasts as long as any `Shader` that has used this source, whether or not a mesh shows it."""
    key = shader.fragment, *defines

    def build() -> Program:
        program: Program | None = device.shared.while_used.get(key)
        if program is None:
            sources = compose(read_shader("model.vert"), defines), compose(shader.fragment, defines)
            program = device.shared.while_used[key] = Program(device, state, *sources, ())
        return program

    return device.shared.kept(shader, key, build)


def _attach(program: int, kind: int, source: str, what: str) -> None:
    shader = gl.glCreateShader(kind)
    gl.glAttachShader(program, shader)
    gl.glDeleteShader(shader)  # it then goes with the program
    gl.glShaderSource(shader, 1, _strings([source]), None)
    gl.glCompileShader(shader)
    if log := _failure(shader, gl.glGetShaderiv, gl.GL_COMPILE_STATUS, gl.glGetShaderInfoLog):
        raise ValueError(f"{what} does not compile:\n{log}")


def _strings(texts: Sequence[str]) -> Any:
    array = (ctypes.c_char_p * len(texts))(*(text.encode("ascii", "replace") for text in texts))
    return ctypes.cast(array, ctypes.POINTER(ctypes.POINTER(ctypes.c_char)))


def _failure(name: int, get: Callable[..., Any], status: int, get_log: Callable[..., Any]) -> str | None:
    succeeded = gl.GLint()
    get(name, status, succeeded)
    if succeeded.value:
        return None
    log = ctypes.create_string_buffer(8192)
    get_log(name, len(log), None, log)
    return log.value.decode(errors="replace").strip() or "the driver gives no reason"
