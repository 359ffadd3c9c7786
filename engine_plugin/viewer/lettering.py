"""Text and plain shapes over the scene."""

from typing import Any

import pyglet

Rgba = tuple[int, int, int, int]
Box = tuple[float, float, float, float]  # left, bottom, width and height

TEXT, DIM, ACCENT = (240, 243, 247, 255), (165, 175, 189, 255), (255, 210, 63, 255)
PANEL, ALARM = (18, 22, 30, 205), (140, 32, 36, 235)

_FONTS = "Consolas", "Menlo", "DejaVu Sans Mono", "Liberation Mono", "Noto Sans Mono"
_POINTS = 10


def shortened(name: str, most: int) -> str:
    """Exporters put what tells names apart at the end."""
    return name if len(name) <= most else f"...{name[3 - most :]}"


class Lettering:
    """Describe everything anew in each frame, and then `draw`. What stays the same is kept, and is cheap."""

    def __init__(self, window: Any) -> None:
        self._window = window
        self._batch = pyglet.graphics.Batch()
        self._behind, self._ahead = pyglet.graphics.Group(0), pyglet.graphics.Group(1)
        self._kept: dict[tuple[Any, ...], Any] = {}
        self._wanted: dict[tuple[Any, ...], Any] = {}
        self._points = self.line = self.letter = 0
        try:
            self._fonts = [name for name in _FONTS if pyglet.font.have_font(name)][:1] or None
            self.measure()
        except Exception as error:  # a missing library and a missing font are of different types
            remedy = "On Debian or Ubuntu: apt install fontconfig fonts-dejavu-core"
            raise OSError(f"the viewer found no font ({error}). {remedy}") from error

    def measure(self) -> None:
        """Sets the height of a `line` and the width of a `letter` for the screen that the window is on."""
        window = self._window
        points = round(_POINTS * window.scale * window.width / max(window.get_framebuffer_size()[0], 1))
        if points != self._points and points > 0:
            self._points = points
            label = self._label("0" * 10, TEXT)
            self.line, self.letter = round(1.8 * points), -(-label.content_width // 10)
            label.delete()

    def shows(self, x: float, y: float) -> bool:
        return bool(0 <= x <= self._window.width and 0 <= y <= self._window.height)

    def text(self, text: str, x: float, y: float, color: Rgba = TEXT) -> None:
        """(x, y) is the bottom left of its line."""
        key: tuple[Any, ...] = text, color, self._points
        while key in self._wanted:
            key = *key, 0
        label = self._wanted[key] = self._kept.pop(key, None) or self._label(text, color)
        position = round(x), round(y + 0.28 * self.line), 0
        if label.position != position:
            label.position = position

    def box(self, box: Box, color: Rgba = PANEL) -> None:
        left, bottom, width, height = map(round, box)
        key = left, bottom, width, height, color
        if key not in self._wanted:
            group = self._behind if color[3] < 255 else self._ahead
            self._wanted[key] = self._kept.pop(key, None) or pyglet.shapes.Rectangle(
                left, bottom, width, height, color, batch=self._batch, group=group
            )

    def draw(self) -> None:
        for unused in self._kept.values():
            unused.delete()
        self._kept, self._wanted = self._wanted, {}
        self._batch.draw()

    def _label(self, text: str, color: Rgba) -> Any:
        printable = "".join(c if c.isprintable() else "?" for c in text)
        style: dict[str, Any] = {"font_name": self._fonts, "font_size": self._points, "color": color}
        return pyglet.text.Label(printable, batch=self._batch, group=self._ahead, **style)
