"""Tells a game that ticks its characters without having called `install`."""

import warnings
from typing import Any
from weakref import WeakValueDictionary

import esper

from engine_plugin.ecs.database import Database, add_last, current_dying

# The worlds that have had an install or a reminder, by name. A set is the only table that can be held weakly.
_settled: WeakValueDictionary[str, set[int]] = WeakValueDictionary()


class _InstallReminder(esper.Processor):
    """Characters may be made before `install`, so only a tick that finds one shows the mistake."""

    def __init__(self, kind: type) -> None:
        self._kind = kind
        self._database = Database()

    def process(self, *args: Any, **kwargs: Any) -> None:
        if self._database.is_current() and self._database.by_type.get(self._kind):
            note_install()
            warnings.warn(
                f"esper world {self._database.name!r} has a {self._kind.__name__}, but nothing animates it: "
                "call install() in that world",
                RuntimeWarning,
                stacklevel=3,
            )


def expect_install(kind: type) -> None:
    """Has the current world warn once, if it is ticked with a component of this kind and no install."""
    if (
        _settled.get(esper.current_world) is not current_dying()
        and esper.get_processor(_InstallReminder) is None
    ):
        add_last(_InstallReminder(kind))


def note_install() -> None:
    database = Database()
    _settled[database.name] = database.dying
    esper.remove_processor(_InstallReminder)
