"""The overlay's keys, in a pyglet window."""

from collections.abc import Callable
from typing import Any

HINT = "F1 next   F2 pause   F3 back   F4 forward"

_F1, _F2, _F3, _F4 = range(0xFFBE, 0xFFC2)  # These are pyglet's numbers, whose module needs a display.
_STEPS = {_F3: -1, _F4: 1}
_REPEAT = 12  # A key that is held scrubs on after so many frames.


class Keys:
    def __init__(
        self, window: Any, choose: Callable[[], None], pause: Callable[[], None], step: Callable[[int], None]
    ) -> None:
        self._window, self._actions, self._step = window, {_F1: choose, _F2: pause}, step
        self._held, self._frames_held = 0, 0
        window.push_handlers(on_key_press=self._press, on_key_release=self._release)

    def repeat(self, is_in_past: bool) -> None:
        """Call it in every frame. A held key stops at the present."""
        self._frames_held += 1
        if self._held and self._frames_held > _REPEAT and (is_in_past or self._held < 0):
            self._step(self._held)

    def close(self) -> None:
        self._window.remove_handlers(on_key_press=self._press, on_key_release=self._release)

    def _press(self, symbol: int, modifiers: int) -> None:
        if symbol in _STEPS:
            self._held, self._frames_held = _STEPS[symbol], 0
            self._step(self._held)
        elif symbol in self._actions:
            self._actions[symbol]()

    def _release(self, symbol: int, modifiers: int) -> None:
        if symbol in _STEPS:
            self._held = 0
