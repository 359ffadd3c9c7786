"""The overlay's text and bars, as a picture. So it needs no font of the system's, and suits any host."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from engine_plugin.overlay.marks import DOWN
from engine_plugin.overlay.report import Report

_TEXT, _DIM, _ACCENT, _PLATE, _TRACK = "#f0f3f7", "#a5afbd", "#ffd23f", "#12161ed8", "#3a4352"
_WIDTH, _LINE, _POINTS, _BARS = 300, 17, 13, 170  # In pixels, at a scale of 1.
_MOST_SHARES = 12


def panel_of(
    title: str, report: Report | None, past: Sequence[Report | None], cursor: int, hint: str, scale: float
) -> Image.Image:
    """Each foot has a strip that shows when it was down in the `past`, with a line at `cursor`."""
    state, feet = (report.state, report.feet) if report else (["It has no Skeleton"], [])
    shares = report.shares[:_MOST_SHARES] if report else []
    rows = 1 + len(state) + len(shares) + len(feet) * bool(past) + bool(hint)
    image = Image.new("RGBA", (round(_WIDTH * scale), round((rows + 0.8) * _LINE * scale)), _PLATE)
    pen, row = ImageDraw.Draw(image), 0

    def write(text: str, color: str = _TEXT, x: float = 8) -> None:
        mask = _letters(text, round(_POINTS * scale))
        image.paste(color, (round(x * scale), round((row + 0.4) * _LINE * scale)), mask)

    def bar(start: float, end: float, color: str, left: float = _BARS, margin: float = 0.3) -> None:
        x, far = (scale * (left + share * (_WIDTH - 8 - left)) for share in (start, end))
        pen.rectangle(
            (x, (row + 0.4 + margin) * _LINE * scale, far, (row + 1.4 - margin) * _LINE * scale), color
        )

    write(title, _ACCENT)
    for line in state:
        row += 1
        write(line)
    for name, share, is_added in shares:
        row += 1
        write(_shortened(name))
        write(f"{'+' * is_added}{share:.0%}", _DIM, _BARS - 38)
        bar(0, 1, _TRACK)
        bar(0, min(share, 1), _ACCENT)
    for place, foot in enumerate(feet if past else ()):
        row += 1
        write(foot.name, DOWN if foot.is_planted else _DIM)
        bar(0, 1, _TRACK, 80)
        for at, one in enumerate(past):
            if one and place < len(one.feet) and one.feet[place].is_planted:
                bar(at / len(past), (at + 1) / len(past), DOWN, 80)
        bar((cursor + 0.5) / len(past), (cursor + 0.5) / len(past) + 0.004, _TEXT, 80, 0)
    row += 1
    write(hint, _DIM)
    return image


@lru_cache(256)
def _shortened(name: str) -> str:
    """Its end, where exporters put what tells clips apart."""
    endings = (name, *(f"...{name[start:]}" for start in range(max(len(name) - 40, 1), len(name) + 1)))
    return next(ending for ending in endings if _font(_POINTS).getlength(ending) < _BARS - 50)


@cache
def _font(points: int) -> Any:
    return ImageFont.load_default(points)


@lru_cache(256)
def _letters(text: str, points: int) -> Image.Image:
    mask = Image.new("L", (int(_font(points).getlength(text)) + 2, round(1.4 * points)))
    ImageDraw.Draw(mask).text((0, 0), text, 255, _font(points))
    return mask
