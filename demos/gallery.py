"""Remakes the README's pictures: python -m engine_plugin.demos.gallery docs/images"""

import argparse
import itertools
from pathlib import Path

from PIL import Image

from engine_plugin import bundled_character, screenshot
from engine_plugin.demos.support.demo import TOUR_RATE
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.recording import Recording, save_image
from engine_plugin.demos.support.runner import Game, open_game

_STILLS = {
    "vehicle": 3.3,
    "crowd": 0.8,
    "procedural": 1.9,
    "custom": 1.4,
    "creatures": 1.9,
    "ragdoll": 3.0,
    "avatar": 1.75,
    "dungeon": 6.0,
}  # seconds into each tour
_STILL_SIZE, _FILM_SIZE = (800, 450), (512, 288)
_SMOOTHLY_SHADED = "avatar", "dungeon"  # A palette would show as bands.
_FILM_SECONDS = 10.5


def remake(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    options = Options(bundled_character())
    for name, seconds in _STILLS.items():
        with open_game(name, options, _doubled(_STILL_SIZE), headless=True) as game:
            for frame, _ in enumerate(itertools.islice(game.scene.tour(), round(seconds * TOUR_RATE))):
                game.step(1 / TOUR_RATE)
                if frame == 0:
                    game.draw()  # the readout tells of the draw before
            still = _shot(game)
            if name not in _SMOOTHLY_SHADED:
                still = still.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
            save_image(still, folder / f"{name}.png", optimize=True)

    recording = Recording(TOUR_RATE / 2, colors=96)
    with open_game("walk", options, _doubled(_FILM_SIZE), headless=True) as game:
        for _ in itertools.islice(game.scene.tour(), round(_FILM_SECONDS * TOUR_RATE)):
            game.step(1 / TOUR_RATE)
            if recording.wants(game.time):
                recording.add(_shot(game), game.time)
    recording.save(folder / "walk.gif")


def _doubled(size: tuple[int, int]) -> tuple[int, int]:
    """Shrinking a larger frame smooths its edges, with or without multisampling."""
    return 2 * size[0], 2 * size[1]


def _shot(game: Game) -> Image.Image:
    game.panel.shows_help = False
    game.draw()
    return screenshot(game.window).reduce(2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    remake(parser.parse_args().folder)
