"""What the keys and the mouse do."""

from collections.abc import Callable

import pyglet
from pyglet.window import key, mouse

from engine_plugin.viewer.app import SPEEDS, Viewer

HELP = (
    ("Arrows, left drag", "rotate"),
    ("Right drag", "pan"),
    ("Wheel, + -", "zoom"),
    ("F", "frame the model"),
    ("Page Down, Tab", "next clip, or click one"),
    ("Page Up, Shift+Tab", "previous clip"),
    ("Space", "pause"),
    (", .", "step, or drag the timeline"),
    ("[ ]", "slower, faster"),
    ("I", "procedural idle"),
    ("S", "skeleton"),
    ("N", "its names"),
    ("B", "bounds"),
    ("O", "shapes, feet and shares"),
    ("W", "one joint's weights"),
    ("J K", "choose the joint, or click it"),
    ("V", "GPU or CPU skinning"),
    ("Q", "dual-quaternion skinning"),
    ("G", "ground"),
    ("Drop a file", "open it"),
    ("H", "hide this"),
    ("Esc", "quit"),
)

_ARROWS = {key.LEFT: (1, 0), key.RIGHT: (-1, 0), key.UP: (0, -1), key.DOWN: (0, 1)}  # as a drag that way
_TAP, _TURN_RATE, _DRAG_TURN = 0.04, 1.8, 5.0  # radians: a press, a second, and a drag of the view's height
_CLICK = 4  # points that the pointer may move during one


class Controls:
    """Event handlers for the viewer's window."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._held: set[int] = set()
        self._scrubbing = False
        self._dragged = 0.0
        self._pointer: tuple[int, int] | None = None
        self._scrolled = 0.0  # the part of a row that a touchpad has sent so far

    def step(self, dt: float) -> None:
        for arrow in self._held:
            self._turn(arrow, _TURN_RATE * dt)

    def on_key_press(self, symbol: int, modifiers: int) -> None:
        viewer, subject, overlays = self._viewer, self._viewer.subject, self._viewer.overlays
        switches = {
            key.SPACE: (viewer, "paused"),
            key.S: (overlays, "skeleton"),
            key.B: (overlays, "bounds"),
            key.O: (overlays, "motion"),
            key.W: (subject, "shows_weights"),
            key.V: (subject, "on_cpu"),
            key.G: (viewer.studio.floor, "visible"),
        }
        actions: dict[int, Callable[[], object]] = {
            key.F: viewer.frame,
            key.I: self._toggle_idle,
            key.N: self._toggle_names,
            key.PAGEDOWN: lambda: self._skip_clips(1),
            key.PAGEUP: lambda: self._skip_clips(-1),
            key.TAB: lambda: self._skip_clips(-1 if modifiers & key.MOD_SHIFT else 1),
            key.J: lambda: self._skip_joints(-1),
            key.K: lambda: self._skip_joints(1),
        }
        if symbol in switches:
            setattr(*switches[symbol], not getattr(*switches[symbol]))
        elif symbol in actions:
            actions[symbol]()
        elif symbol in _ARROWS:
            self._held.add(symbol)
            self._turn(symbol, _TAP)
        elif symbol == key.Q:
            subject.skinning = "dual_quaternion" if subject.skinning == "linear" else "linear"
        elif symbol == key.H:
            viewer.help = () if viewer.help else HELP

    def on_key_release(self, symbol: int, modifiers: int) -> None:
        self._held.discard(symbol)

    def on_deactivate(self) -> None:
        self._held.clear()

    def on_text(self, text: str) -> None:
        """Punctuation comes as text, which repeats, and is the same on every keyboard layout."""
        viewer = self._viewer
        if text in (",", "."):
            viewer.paused = True
            viewer.subject.skip_frames(1 if text == "." else -1)
        elif text in ("[", "]"):
            at = SPEEDS.index(viewer.speed) + (1 if text == "]" else -1)
            viewer.speed = SPEEDS[min(max(at, 0), len(SPEEDS) - 1)]
        elif text in ("+", "=", "-"):
            viewer.studio.zoom(-1 if text == "-" else 1)

    def on_mouse_press(self, x: int, y: int, button: int, modifiers: int) -> None:
        self._dragged, self._pointer = 0, (x, y)
        self._scrubbing = button == mouse.LEFT and self._viewer.panels.over_timeline(x, y)
        if self._scrubbing:
            self._scrub(x)

    def on_mouse_drag(self, x: int, y: int, dx: int, dy: int, buttons: int, modifiers: int) -> None:
        studio, height = self._viewer.studio, max(self._viewer.window.height, 1)
        if self._pointer:  # On a Retina display the given steps are in points, but the places are in pixels.
            dx, dy, self._pointer = x - self._pointer[0], y - self._pointer[1], (x, y)
        self._dragged += abs(dx) + abs(dy)
        if self._scrubbing:
            self._scrub(x)
        elif buttons & (mouse.RIGHT | mouse.MIDDLE):
            studio.pan(dx / height, dy / height)
        elif buttons & mouse.LEFT:
            studio.turn(-_DRAG_TURN * dx / height, -_DRAG_TURN * dy / height)

    def on_mouse_release(self, x: int, y: int, button: int, modifiers: int) -> None:
        viewer, scrubbed, self._scrubbing = self._viewer, self._scrubbing, False
        if button != mouse.LEFT or scrubbed or self._dragged > _CLICK * viewer.window.scale:
            return
        if viewer.panels.over_clips(x, y):
            viewer.subject.play(viewer.panels.clip_at(y))
            viewer.frame(only_if_lost=True)
        elif (joint := viewer.overlays.joint_at(viewer.subject, x, y)) is not None:
            viewer.subject.joint = joint

    def on_mouse_scroll(self, x: int, y: int, scroll_x: float, scroll_y: float) -> None:
        if self._viewer.panels.over_clips(x, y):
            rows, self._scrolled = divmod(self._scrolled - 3 * scroll_y, 1)
            self._viewer.panels.scroll_clips(int(rows))
        else:
            self._viewer.studio.zoom(scroll_y)

    def on_file_drop(self, x: int, y: int, paths: list[str]) -> None:
        self._viewer.open(paths)

    def on_close(self) -> bool:
        pyglet.app.exit()
        return True  # the window stays for the screenshot

    def _turn(self, arrow: int, angle: float) -> None:
        across, up = _ARROWS[arrow]
        self._viewer.studio.turn(across * angle, up * angle)

    def _scrub(self, x: int) -> None:
        viewer = self._viewer
        if viewer.subject.clip is not None:
            viewer.paused = True
            viewer.subject.time = viewer.panels.share_at(x) * viewer.subject.clip.duration

    def _skip_clips(self, count: int) -> None:
        self._viewer.subject.skip_clips(count)
        self._viewer.frame(only_if_lost=True)

    def _skip_joints(self, count: int) -> None:
        subject = self._viewer.subject
        subject.skip_joints(count)
        subject.shows_weights |= not self._viewer.overlays.skeleton  # or nothing would show the choice

    def _toggle_names(self) -> None:
        overlays = self._viewer.overlays
        overlays.names, overlays.skeleton = not (overlays.names and overlays.skeleton), True

    def _toggle_idle(self) -> None:
        try:
            self._viewer.subject.toggle_idle()
        except ValueError as error:
            self._viewer.say(str(error), error=True)
