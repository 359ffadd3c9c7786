"""Runs the viewer."""

import itertools
from time import perf_counter

import pyglet

from engine_plugin.viewer.app import Viewer
from engine_plugin.viewer.controls import Controls

_RATE = 60
_LONGEST_STEP = 0.25  # seconds
_SMOOTHING = 0.2


def run_in_window(viewer: Viewer, frames: int | None) -> None:
    """Until the window is closed, or for so many frames."""
    controls, counted = Controls(viewer), itertools.count(1)

    def advance(dt: float) -> None:
        started, dt = perf_counter(), min(dt, _LONGEST_STEP)
        controls.step(dt)
        viewer.step(dt)
        viewer.window.draw(dt)
        _note_time(viewer, perf_counter() - started)
        if next(counted) == frames:
            pyglet.app.exit()

    viewer.draw()  # the pointer needs a layout
    viewer.window.push_handlers(controls, on_draw=viewer.draw)
    pyglet.clock.schedule_interval(advance, 1 / _RATE)
    try:
        pyglet.app.run(None)
    finally:
        pyglet.clock.unschedule(advance)


def run_headless(viewer: Viewer, frames: int) -> None:
    viewer.draw()  # compiles the shaders, which is no part of a frame's time
    for _ in range(frames):
        started = perf_counter()
        viewer.step(1 / _RATE)
        viewer.draw()
        _note_time(viewer, perf_counter() - started)


def _note_time(viewer: Viewer, seconds: float) -> None:
    viewer.frame_time += (seconds - viewer.frame_time) * (_SMOOTHING if viewer.frame_time else 1)
