"""What a crowd of 2,000 costs to hand to GL, and to draw."""

import esper
import numpy as np

import engine_plugin as rig
from benchmarks.contestants.protocol import DT, timed
from benchmarks.report import Row
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.runner import open_game


def measure(rounds: int) -> list[Row]:
    with open_game("crowd", Options(rig.bundled_character()), (1280, 720), headless=True) as game:
        from pyglet import gl

        plugin, shares, seconds, pictures = game.scene.plugin, [], [], []
        for _ in range(200):
            game.step(DT)
            shares.append(plugin.timings["PaletteUploadSystem"] + plugin.timings["RenderSystem"])

        def frame() -> None:
            esper.process(0)
            game.window.clear()
            plugin.draw()
            gl.glFinish()

        for error in (0, plugin.mesh_error) * (1 + max(rounds // 3, 1)):
            plugin.mesh_error = error
            seconds.append(timed(frame))
            pictures.append(np.asarray(rig.screenshot(game.window), int))
    whole, simplified = np.reshape(seconds[2:], (-1, 2)).T
    differing = np.mean(np.abs(pictures[0] - pictures[1]).max(axis=2) > 48)
    return [
        Row("Palette upload and batching for 2,000", 1e3 * np.median(shares), "ms"),
        Row(
            "The crowd scene",
            np.median(whole / simplified),
            "times as fast as with every triangle",
            at_least=4,
        ),
        Row("Its pixels that plainly differ", 100 * differing, "%"),
    ]
