"""Keyboard, mouse and game controllers as one set of controls."""

import contextlib
import math
from typing import Any

from pyglet.math import Vec2
from pyglet.window import key

from engine_plugin import FollowCamera

DEAD_ZONE = 0.2  # of a stick's or a trigger's travel

_MOVES = {
    **dict.fromkeys((key.W, key.UP), Vec2(0, 1)),
    **dict.fromkeys((key.S, key.DOWN), Vec2(0, -1)),
    **dict.fromkeys((key.A, key.LEFT), Vec2(-1, 0)),
    **dict.fromkeys((key.D, key.RIGHT), Vec2(1, 0)),
}
# A controller's buttons stand for keys.
_BUTTONS = {
    "a": key.SPACE,
    "x": key.F,
    "b": key.LSHIFT,
    "y": key.B,
    "back": key.H,
    "leftshoulder": key.MINUS,
    "rightshoulder": key.EQUAL,
}


def _live(travel: float) -> float:
    """From 0 at the edge of the dead zone to 1, so that slow speeds stay within reach."""
    return min(max((travel - DEAD_ZONE) / (1 - DEAD_ZONE), 0.0), 1.0)


class Controls:
    """Handles the events of a pyglet window, of a `ControllerManager` and of its controllers."""

    def __init__(self) -> None:
        self.held: set[int] = set()
        self.pressed: set[int] = set()  # since the last frame
        self.clicks: list[tuple[float, float, int]] = []  # Likewise, each with its place and its button.
        self.mouse: tuple[float, float] | None = None  # It is None until it has moved.
        self._pressed_at = math.inf, math.inf
        self._dragged, self._scrolled = Vec2(), 0.0
        self._sticks: dict[tuple[Any, str], Vec2] = {}  # by controller and name
        self._triggers: dict[Any, float] = {}
        self._buttons: set[tuple[Any, str]] = set()
        self._manager: Any = None

    @property
    def move(self) -> Vec2:
        """Right and ahead, at most 1 long."""
        keys = sum({_MOVES[symbol] for symbol in self.held & _MOVES.keys()}, Vec2())
        move = keys + self._stick("leftstick") + self._stick("dpad")
        return move / max(move.length(), 1.0)

    @property
    def hurry(self) -> float:
        """From 0 for a walk to 1 for a run."""
        return max([float(self.is_down(key.LSHIFT, key.RSHIFT)), *self._triggers.values()])

    def is_down(self, *symbols: int) -> bool:
        down = self.held | {_BUTTONS[button] for _, button in self._buttons}
        return not down.isdisjoint(symbols)

    def steer(self, camera: FollowCamera, dt: float) -> None:
        """Orbits and zooms by this frame's input."""
        keys = Vec2(self.is_down(key.E) - self.is_down(key.Q), 0)
        turn = self._dragged * 0.006 + (self._stick("rightstick") + keys) * 2.2 * dt
        camera.orbit(-turn.x, -turn.y)
        nearer = 0.12 * self._scrolled + 1.2 * dt * (self.is_down(key.EQUAL) - self.is_down(key.MINUS))
        camera.zoom(math.exp(-min(max(nearer, -3), 3)))

    def tap(self, symbol: int) -> None:
        self.on_key_press(symbol)
        self.on_key_release(symbol)

    def end_frame(self) -> None:
        self.pressed.clear()
        self.clicks.clear()
        self._dragged, self._scrolled = Vec2(), 0.0

    def watch_controllers(self, manager: Any) -> None:
        """Takes on those of a `ControllerManager`, now and whenever one is plugged in."""
        self._manager = manager  # pyglet does not keep it alive
        manager.push_handlers(self)
        for controller in manager.get_controllers():
            self.on_connect(controller)

    def _stick(self, name: str) -> Vec2:
        return sum((tilt for (_, stick), tilt in self._sticks.items() if stick == name), Vec2())

    # The window's events.

    def on_key_press(self, symbol: int, modifiers: int = 0) -> None:
        self.held.add(symbol)
        self.pressed.add(symbol)

    def on_key_release(self, symbol: int, modifiers: int = 0) -> None:
        self.held.discard(symbol)

    def on_deactivate(self) -> None:
        self.held.clear()  # their release goes to another window

    def on_mouse_press(self, x: float, y: float, button: int, modifiers: int) -> None:
        self._pressed_at = x, y

    def on_mouse_release(self, x: float, y: float, button: int, modifiers: int) -> None:
        if math.dist(self._pressed_at, (x, y)) < 5:  # A longer move was a drag of the camera.
            self.clicks.append((x, y, button))

    def on_mouse_motion(self, x: float, y: float, dx: float, dy: float) -> None:
        self.mouse = x, y

    def on_mouse_drag(self, x: int, y: int, dx: float, dy: float, buttons: int, modifiers: int) -> None:
        self._dragged += Vec2(dx, dy)

    def on_mouse_scroll(self, x: int, y: int, scroll_x: float, scroll_y: float) -> None:
        self._scrolled += scroll_y

    # The controllers' events.

    def on_connect(self, controller: Any) -> None:
        from pyglet.input import DeviceException

        with contextlib.suppress(DeviceException, OSError):  # another program has it, or it has gone again
            controller.open()
            controller.push_handlers(self)

    def on_disconnect(self, controller: Any) -> None:
        controller.remove_handlers(self)
        self._sticks = {held: tilt for held, tilt in self._sticks.items() if held[0] is not controller}
        self._buttons = {held for held in self._buttons if held[0] is not controller}
        self._triggers.pop(controller, None)

    def on_stick_motion(self, controller: Any, stick: str, tilt: Vec2) -> None:
        self._sticks[controller, stick] = tilt.normalize() * _live(tilt.length())

    def on_dpad_motion(self, controller: Any, tilt: Vec2) -> None:
        self.on_stick_motion(controller, "dpad", tilt)

    def on_trigger_motion(self, controller: Any, trigger: str, travel: float) -> None:
        if trigger == "righttrigger":
            self._triggers[controller] = _live(travel)

    def on_button_press(self, controller: Any, button: str) -> None:
        if button in _BUTTONS:
            self._buttons.add((controller, button))
            self.pressed.add(_BUTTONS[button])

    def on_button_release(self, controller: Any, button: str) -> None:
        self._buttons.discard((controller, button))
