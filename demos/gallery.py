"""Remakes the README's pictures: python -m engine_plugin.demos.gallery docs/images"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import esper
from PIL import Image, ImageDraw, ImageFont

from engine_plugin import BodyShapes, FollowCamera, Locomotion, bundled_character, screenshot, show_overlay
from engine_plugin.demos.support.demo import TOUR_RATE
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.recording import save_image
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
_STILL_SIZE, _FILM_SIZE = (800, 450), (576, 324)
_SMOOTHLY_SHADED = "avatar", "dungeon"  # A palette would show as bands.
_OVERLAY_SECONDS, _OVERLAY_BOX = 5.0, (400, 0, 1280, 620)
# A scene, the seconds of its tour from and to which it is filmed, and a caption.
_SHOTS = (
    ("dungeon", 5.2, 7.4, "spawn(model, CharacterMover(), Locomotion())"),
    ("walk", 3.4, 5.4, "Planted feet, on any level"),
    ("ragdoll", 1.5, 3.9, "Ragdoll()"),
    ("creatures", 1.0, 2.8, "Animals, with no clips"),
    ("avatar", 0.8, 2.4, "face.say(speech)"),
    ("crowd", 0.3, 1.1, "2,000 characters"),
)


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

    with open_game("walk", options, _doubled(_FILM_SIZE), headless=True) as game:
        ((hero, _),) = esper.get_component(Locomotion)
        esper.add_component(hero, BodyShapes())
        esper.get_component(FollowCamera)[0][1].distance = 3.2
        for _ in itertools.islice(game.scene.tour(), round(_OVERLAY_SECONDS * TOUR_RATE)):
            show_overlay(hero)
            game.step(1 / TOUR_RATE)
        save_image(
            _bare(game).crop(_OVERLAY_BOX).quantize(256, kmeans=1), folder / "overlay.png", optimize=True
        )

    first, *others = (frame for shot in _SHOTS for frame in _film(options, *shot))
    film = {"save_all": True, "append_images": others, "duration": 1000 // TOUR_RATE, "quality": 42}
    save_image(first, folder / "tour.webp", **film)


def _film(options: Options, name: str, start: float, end: float, caption: str) -> Iterator[Image.Image]:
    with open_game(name, options, _FILM_SIZE, headless=True) as game:
        for _ in itertools.islice(game.scene.tour(), round(end * TOUR_RATE)):
            game.step(1 / TOUR_RATE)
            if game.time < 1.5 / TOUR_RATE or game.time >= start:
                frame = _bare(game)  # A tour aims its clicks by the latest draw.
            if game.time >= start:
                pen, font, place = (
                    ImageDraw.Draw(frame, "RGBA"),
                    ImageFont.load_default(17),
                    (22, 18),
                )
                left, top, right, bottom = pen.textbbox(place, caption, font)
                pen.rounded_rectangle((left - 10, top - 8, right + 10, bottom + 8), 6, "#161e2ac8")
                pen.text(place, caption, "#f2f5f8", font)
                yield frame


def _bare(game: Game) -> Image.Image:
    game.window.clear()
    game.scene.draw()
    return screenshot(game.window).convert("RGB")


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
