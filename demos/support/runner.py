"""Runs a scene in a window, or plays its tour without one."""

import contextlib
import importlib
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import esper

from engine_plugin import install, open_window, screenshot
from engine_plugin.demos.support.demo import TOUR_RATE, Demo
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.recording import MOST_FRAMES, Recording, save_image

_LONGEST_FRAME = 0.25  # seconds: after a stall, the game goes on from where the player last saw it


class Setup(NamedTuple):
    size: tuple[int, int] = (1280, 720)
    headless: bool = False
    frames: int | None = None  # by default, until the window closes or the tour ends
    screenshot: Path | None = None
    record: Path | None = None


class Game:
    """A scene with its controls and its panel, in the current esper world."""

    def __init__(self, window: Any, name: str, options: Options) -> None:
        # pyglet settles on a display when its window module is imported, so these wait for `open_window`.
        from pyglet.window import key

        from engine_plugin.demos.support.controls import Controls
        from engine_plugin.demos.support.panel import Panel

        self.window, self.controls, self.time = window, Controls(), 0.0
        module = importlib.import_module(f"engine_plugin.demos.scenes.{name}")
        self.scene: Demo = module.Scene(install(window), self.controls, options)
        self.panel, self._help_key = Panel(window, self.scene), key.H
        esper.add_processor(self.scene)
        esper.process(0)

    def step(self, dt: float) -> None:
        esper.process(dt)
        self.panel.shows_help ^= self._help_key in self.controls.pressed
        self.controls.end_frame()
        self.time += dt

    def draw(self) -> None:
        self.window.clear()
        self.scene.draw()
        self.panel.draw(self.time)


@contextlib.contextmanager
def open_game(name: str, options: Options, size: tuple[int, int], headless: bool) -> Iterator[Game]:
    """In a window and an esper world of its own."""
    window = open_window(*size, f"esper-rig: {name}", headless=headless)
    previous, world = esper.current_world, f"esper-rig demo {name}"
    esper.switch_world(world)
    try:
        yield Game(window, name, options)
    finally:
        esper.event_registry.clear()  # A handler that dies later would be looked for in another world.
        esper.switch_world(previous)
        esper.delete_world(world)
        window.close()


def play(name: str, options: Options, setup: Setup) -> list[Path]:
    """Returns the files that it has saved."""
    if setup.record and setup.headless and (setup.frames or 0) > MOST_FRAMES:
        raise ValueError(f"--record holds at most {MOST_FRAMES} frames, and --frames is {setup.frames}")
    recording = Recording(TOUR_RATE) if setup.record else None
    with open_game(name, options, setup.size, setup.headless) as game:
        (_tour if setup.headless else _interact)(game, setup, recording)
        game.window.switch_to()
        game.draw()
        last = screenshot(game.window)
    if setup.screenshot:
        save_image(last, setup.screenshot)
    if setup.record and recording is not None:
        if not recording:  # the window was closed before its first frame
            recording.add(last, 0)
        recording.save(setup.record)
    return [path for path in (setup.screenshot, setup.record) if path]


def _tour(game: Game, setup: Setup, recording: Recording | None) -> None:
    tour = game.scene.tour()
    if setup.frames:
        tour = itertools.islice(itertools.chain(tour, itertools.repeat(None)), setup.frames)
    for frame, _ in enumerate(tour):
        game.step(1 / TOUR_RATE)
        if recording is not None or frame == 0:  # nobody would see the others
            _show(game, recording)


def _interact(game: Game, setup: Setup, recording: Recording | None) -> None:
    import pyglet

    frames = itertools.count(1)

    def on_draw() -> None:
        _show(game, recording)
        if next(frames) == setup.frames:
            pyglet.app.exit()

    def on_close() -> bool:
        pyglet.app.exit()
        return True  # the window stays for the screenshot

    def step(dt: float) -> None:
        game.step(min(dt, _LONGEST_FRAME))
        game.window.draw(dt)

    game.window.push_handlers(game.controls)
    game.window.push_handlers(on_draw=on_draw, on_close=on_close)
    try:
        game.controls.watch_controllers(pyglet.input.ControllerManager())
    except Exception as error:  # Each system fails in its own way, and the keyboard is enough.
        print(f"esper-rig: game controllers cannot be opened: {error!r}", file=sys.stderr)
    pyglet.clock.schedule_interval(step, 1 / 240)  # vsync sets the pace, where there is any
    try:
        pyglet.app.run(None)
    finally:
        pyglet.clock.unschedule(step)


def _show(game: Game, recording: Recording | None) -> None:
    game.draw()
    if recording is not None and recording.wants(game.time):
        recording.add(screenshot(game.window), game.time)
