"""Text over the scene. Pillow draws it, because its built-in font is there on a bare server too."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pyglet
from PIL import Image, ImageDraw, ImageFont

from engine_plugin.demos.support.demo import Demo, Row

_BACK, _ACCENT, _TEXT, _BAR = (22, 30, 42, 205), "#ffd98a", "#f2f5f8", "#3f8f96"
_REFRESH = 0.1  # seconds between readouts


class Panel:
    """A scene's controls at the top left, its readout at the top right, and its captions."""

    def __init__(self, window: Any, scene: Demo) -> None:
        self.shows_help = True
        self._window, self._scene = window, scene
        self._readout: Sequence[Row] = ()
        self._read_at = -_REFRESH
        self._sprites: dict[object, Any] = {}  # of the cards that the last frame showed

    def draw(self, now: float) -> None:
        window, scene = self._window, self._scene
        if now - self._read_at >= _REFRESH:
            self._readout, self._read_at = scene.readout(), now
        size = round(min(max(window.height / 48, 11), 32))
        kept, self._sprites = self._sprites, {}

        def show(title: str, rows: Sequence[Row], x: float, y: float, across: float, up: float) -> None:
            """Puts a card so that (x, y) is a share `across` its width and `up` its height."""
            card = title, tuple(rows), size
            sprite = self._sprites[card] = kept.get(card) or _sprite(_card(*card))
            sprite.position = round(x - across * sprite.width), round(y - up * sprite.height), 0
            sprite.draw()

        for text, place in scene.captions():
            x, y, depth = scene.plugin.to_screen(place)
            if depth > 0 and abs(x) + abs(y) < 1e5:
                show(text, (), x, y, 0.5, 0.5)
        top = window.height - size
        if self.shows_help:
            listed = *scene.help, ("Drag, Q E", "orbit"), ("Wheel, - =", "zoom"), ("H", "hide this")
            show(scene.title, [Row(*line) for line in listed], size, top, 0, 1)
        if self._readout:
            show("", self._readout, window.width - size, top, 1, 1)


def _sprite(card: Image.Image) -> Any:
    pixels = card.transpose(Image.Transpose.FLIP_TOP_BOTTOM).tobytes()
    return pyglet.sprite.Sprite(pyglet.image.ImageData(*card.size, "RGBA", pixels))


@lru_cache(maxsize=512)
def _lettering(text: str, size: int) -> Image.Image:
    """A line of text as a mask. It is drawn large and then shrunk, which spaces small letters evenly."""
    font = ImageFont.load_default(3 * size)
    mask = Image.new("L", (round(font.getlength(text)) + 3, round(4.2 * size)))
    ImageDraw.Draw(mask).text((0, 0), text, 255, font, stroke_width=0.4)
    return mask.reduce(3)


def _card(title: str, rows: Sequence[Row], size: int) -> Image.Image:
    line, margin = round(1.4 * size), round(0.6 * size)
    names = max((_lettering(row.name, size).width + size for row in rows), default=0)
    values = max((max(_lettering(row.value, size).width, 5 * size) for row in rows), default=0)
    width = max(names + values, _lettering(title, size).width) + 2 * margin
    card = Image.new("RGBA", (width, line * (len(rows) + bool(title)) + margin))
    draw = ImageDraw.Draw(card)
    draw.rounded_rectangle((0, 0, card.width - 1, card.height - 1), margin // 2 + 1, _BACK)
    top, middle = margin * 2 // 3, margin + names
    if title:
        draw.bitmap((margin, top), _lettering(title, size), _TEXT)
        top += line
    for name, value, bar in rows:
        if bar:
            end = middle + values * min(bar, 1)
            draw.rectangle((middle - 3, top + 1, end, top + line - 3), _BAR)
        draw.bitmap((margin, top), _lettering(name, size), _ACCENT)
        draw.bitmap((middle, top), _lettering(value, size), _TEXT)
        top += line
    return card
