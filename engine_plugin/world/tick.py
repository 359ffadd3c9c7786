"""Keeps a tick on the world that began it."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeAlias

import esper

from engine_plugin.ecs.database import Database, current_stamp
from engine_plugin.playback.mixer import Mixer
from engine_plugin.world.budget import Budget
from engine_plugin.world.index import WorldIndex

# An entity and its `Database.numbering`. Then a player and its event, or an esper event and its value.
QueuedEvent: TypeAlias = tuple[int, object, Mixer | str, Any]


class Tick:
    """If a game switches worlds in mid-tick, our next system switches back, and the last repeats it."""

    def __init__(self, world: WorldIndex) -> None:
        self.world = world
        self.events: deque[QueuedEvent] = deque()  # They wait for the EventSystem.
        self.timings: dict[str, float] = {}
        self.budget = Budget()
        self.count = 0  # Of the ticks that have ended.
        self.is_whole = False  # Whether esper is running all systems, so that a later one will `leave`.
        self.destination: str | None = None  # The world that the game has asked for.
        self.is_closed = False
        self.kept: dict[type, Any] = {}  # What a game holds on to, and so cannot be made anew with the index.
        self.window: Any = None
        self.on_draw: list[Callable[[], None]] = []  # They draw over what `Plugin.draw` has drawn.
        self.on_present: list[Callable[[bool], None]] = []  # See `return_to_present`.
        self.on_close: list[Callable[[], None]] = []

    def enter(self) -> bool:
        """Makes the world current, and catches up with it. False if it has been deleted or uninstalled."""
        world = self.world
        if current_stamp() is world.tracker.stamp:
            return True
        if self.is_closed or not world.database.exists():
            return False
        if not world.database.is_current():
            self.destination = esper.current_world
            esper.switch_world(world.database.name)
        world.refresh()
        return True

    def leave(self) -> None:
        """Goes to the world that the game has asked for, unless it has since gone somewhere itself."""
        if self.destination is not None and self.world.database.is_current():
            esper.switch_world(self.destination)
        self.destination = None

    def abandon(self) -> None:
        """For an exception that ends the tick, such as Ctrl-C. The next tick starts from the components."""
        self.world.invalidate()
        self.is_whole = False
        self.leave()

    def close(self) -> None:
        self.is_closed = True
        self.events.clear()
        self.world.close()
        for action in self.on_close:
            action()
        self.leave()


class Installed(esper.Processor):
    """The processor through which a world holds its plugin, since esper keeps nothing else for a world."""

    tick: Tick
    plugin: Any


def installed() -> Installed | None:
    """That of the current world."""
    return next((found for found in reversed(Database().processors) if isinstance(found, Installed)), None)


def current_tick(user: str) -> Tick:
    """That of the current world. `user` ends the error for a world without one."""
    found = installed()
    if found is None:
        raise RuntimeError(f"call install() in this esper world before {user}")
    return found.tick


def return_to_present(forget: bool = False) -> None:
    """For whoever reads or sets the state of a world whose past may be on show. It can `forget` that past."""
    found = installed()
    for action in found.tick.on_present if found else ():
        action(forget)
