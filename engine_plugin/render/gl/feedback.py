"""Reads back what the vertex shader makes of a model, by transform feedback."""

import numpy as np
import pyglet.gl as gl

from engine_plugin.assets.arrays import Floats
from engine_plugin.render.batches import batches_of
from engine_plugin.render.gl.objects import BUFFER, Handle
from engine_plugin.render.gl.painter import Painter
from engine_plugin.render.gl.programs import our_program
from engine_plugin.render.runs import Run

_CAPTURED = ("v_position", "v_normal")


def capture_vertices(painter: Painter, run: Run) -> tuple[Floats, Floats]:
    """Positions and normals of a run's first instance, from the shader variants that draw it."""
    device, state, geometry = painter.device, painter.state, painter.bind(run)
    firsts = np.cumsum([0, *(len(mesh.positions) for mesh in run.style.shape.meshes)]).tolist()
    captured = np.full((geometry.vertex_count, 6), np.nan, dtype=np.float32)
    target, buffer = gl.GL_TRANSFORM_FEEDBACK_BUFFER, Handle(device.shared, BUFFER)
    state.enable(gl.GL_RASTERIZER_DISCARD)
    gl.glBindBuffer(target, buffer.name)
    for batch in batches_of(run.style, geometry.order):
        state.program(our_program(device, state, "model.vert", "shadow.frag", batch.skinning, _CAPTURED).name)
        for part in batch.parts:
            out = captured[firsts[part] : firsts[part + 1]]
            if len(out):
                gl.glBufferData(target, out.nbytes, out.ctypes.data, gl.GL_STREAM_READ)
                gl.glBindBufferBase(target, 0, buffer.name)  # some drivers note its size here
                gl.glBeginTransformFeedback(gl.GL_POINTS)
                gl.glDrawArraysInstanced(gl.GL_POINTS, firsts[part], len(out), 1)
                gl.glEndTransformFeedback()
                gl.glGetBufferSubData(target, 0, out.nbytes, out.ctypes.data)
    gl.glBindBufferBase(target, 0, 0)
    return captured[:, :3], captured[:, 3:]
