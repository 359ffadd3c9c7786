"""A model's vertices on the GPU."""

from typing import Any

import pyglet.gl as gl
from numpy.typing import NDArray

from engine_plugin.kernels.render.records import INSTANCE_FLOATS
from engine_plugin.render.batches import part_order
from engine_plugin.render.gl.objects import BUFFER, VERTEX_ARRAY, Device, Handle
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.gl.textures import MORPH_UNIT, morph_texture
from engine_plugin.render.vertices import index_array, vertex_arrays, welded_normals
from engine_plugin.tables.shape import Shape

_NORMAL_LOCATION, _INSTANCE_LOCATIONS = 1, range(10, 14)
_INSTANCE_BYTES = 4 * INSTANCE_FLOATS


def fill_buffer(state: GLState, buffer: Handle, array: NDArray[Any], usage: int) -> Handle:
    """Leaves it bound as the array buffer."""
    state.buffer(gl.GL_ARRAY_BUFFER, buffer.name)
    gl.glBufferData(gl.GL_ARRAY_BUFFER, array.nbytes, array.tobytes(), usage)
    return buffer


def stream_buffer(device: Device) -> Handle:
    """The buffer for what changes with every draw."""
    return device.shared.kept(None, "stream", lambda: Handle(device.shared, BUFFER))


def _uploaded(device: Device, state: GLState, array: NDArray[Any]) -> Handle:
    return fill_buffer(state, Handle(device.shared, BUFFER), array, gl.GL_STATIC_DRAW)


class _VertexArray(Handle):
    first_instance = -1  # where in the stream buffer it points


class Geometry:
    def __init__(self, device: Device, state: GLState, shape: Shape) -> None:
        self.order = part_order(shape)
        arrays, offsets = vertex_arrays(shape)
        self.vertex_count = len(arrays[0])
        self._indices = Handle(device.shared, BUFFER)
        self.load_indices(state, shape)
        self._attributes = {
            at: (_uploaded(device, state, a), a.shape[1], a.dtype.kind == "i") for at, a in arrays.items()
        }
        self._welded: Handle | None = None
        self._morphs = morph_texture(device, state, offsets) if len(offsets) else None

    def load_indices(self, state: GLState, shape: Shape) -> None:
        indices, self.ranges = index_array(shape, self.order)
        fill_buffer(state, self._indices, indices, gl.GL_STATIC_DRAW)

    def bind(self, device: Device, state: GLState, first_instance: int, welded: Shape | None = None) -> None:
        """GL 3.3 has no base instance, so the instances' attributes point into the stream buffer anew.

        With its shape as `welded`, the normals are those for an outline.
        """
        array = device.own.kept(self, welded is None, lambda: self._vertex_array(device, state, welded))
        state.vertex_array(array.name)
        if self._morphs:
            state.texture(MORPH_UNIT, gl.GL_TEXTURE_2D_ARRAY, self._morphs.name)
        if array.first_instance == first_instance:
            return
        array.first_instance = first_instance
        state.buffer(gl.GL_ARRAY_BUFFER, stream_buffer(device).name)
        for column, location in enumerate(_INSTANCE_LOCATIONS):
            offset = _INSTANCE_BYTES * first_instance + 16 * column
            gl.glVertexAttribPointer(location, 4, gl.GL_FLOAT, False, _INSTANCE_BYTES, offset)

    def _vertex_array(self, device: Device, state: GLState, welded: Shape | None) -> _VertexArray:
        attributes = self._attributes
        if welded:
            self._welded = self._welded or _uploaded(device, state, welded_normals(welded))
            attributes = attributes | {_NORMAL_LOCATION: (self._welded, 3, False)}
        handle = _VertexArray(device.own, VERTEX_ARRAY)
        state.vertex_array(handle.name)
        gl.glBindBuffer(gl.GL_ELEMENT_ARRAY_BUFFER, self._indices.name)
        for location, (buffer, width, integers) in attributes.items():
            state.buffer(gl.GL_ARRAY_BUFFER, buffer.name)
            gl.glEnableVertexAttribArray(location)
            if integers:
                gl.glVertexAttribIPointer(location, width, gl.GL_INT, 0, 0)
            else:
                gl.glVertexAttribPointer(location, width, gl.GL_FLOAT, False, 0, 0)
        for location in _INSTANCE_LOCATIONS:
            gl.glEnableVertexAttribArray(location)
            gl.glVertexAttribDivisor(location, 1)
        return handle


def geometry_of(device: Device, state: GLState, shape: Shape) -> Geometry:
    geometry = device.shared.kept(shape, Geometry, lambda: Geometry(device, state, shape))
    if shape.levels and len(geometry.ranges) == 1:
        geometry.load_indices(state, shape)
    return geometry
