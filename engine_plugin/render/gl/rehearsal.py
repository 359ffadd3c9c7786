"""Draws every pass of a mesh unseen, since drivers finish a program only when triangles reach pixels."""

import dataclasses
import itertools

import numpy as np
import pyglet.gl as gl

from engine_plugin.kernels.render.records import DrawnRow
from engine_plugin.kernels.runtime.memory import one_row
from engine_plugin.render.draw_list import DrawList, Palettes
from engine_plugin.render.frame import build_frame
from engine_plugin.render.gl.backdrop import draw_sky
from engine_plugin.render.gl.lines import draw_lines
from engine_plugin.render.gl.objects import Device
from engine_plugin.render.gl.painter import Painter
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.lights import Sun
from engine_plugin.render.surroundings import Surroundings
from engine_plugin.render.view import Framing, look_through
from engine_plugin.tables.mesh_instance import MeshInstance


def rehearse(device: Device, mesh: MeshInstance, around: Surroundings, owner: object) -> None:
    """The shadow maps are `owner`'s, whose next frame draws them anew."""
    twin = MeshInstance(mesh.model)
    twin.restyle(**mesh.style.options._asdict())
    twin.skinning_matrices(None)
    row, palettes, framing = (
        DrawnRow.of(palette=twin.palette, look=twin.look, packed_at=-1),
        Palettes(),
        Framing(),
    )
    suns = [
        [Sun(dataclasses.replace(sun.light, shadows=on), sun.toward) for sun in around.suns]
        for on in (True, False)
    ]
    # A faded entity is blended. All is drawn twice, as Mesa compiles anew at a vertex array's fifth use.
    for twin.look.alpha, lights in itertools.product((1.0, 0.6) * 2, suns):
        twin.touch()
        palettes.pack(one_row(row))
        draw_list = DrawList(one_row(row), [twin])
        framing.follow(draw_list.corners)
        view, seen = look_through(framing.camera, *framing.place(1.0), 1.0, draw_list)
        frame = build_frame(draw_list, view, seen, around._replace(suns=lights), device.largest_texture)
        # A lamp may be far from here, and would then have nothing to draw into its maps.
        if frame.lamp_shadows:
            frame.lamp_shadows = frame.lamp_shadows._replace(layers=[(view.to_clip, frame.solid)])
        with GLState() as outer, GLState() as state:  # The painter goes back to the viewport that it found.
            outer.viewport(0, 0, 0, 0)
            Painter(device, state, palettes, frame.instances).paint(frame, owner)
    with GLState() as state:
        state.viewport(0, 0, 0, 0)
        draw_sky(device, state, view, [(0, 0, 0)] * 2, around.ambience)
        draw_lines(device, state, view, np.array([[view.eye + view.forward] * 2]), (0, 0, 0, 0), 1, False)
    gl.glFinish()
