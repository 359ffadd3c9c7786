"""The classes that a saved world may name. Opening one imports nothing, and calls none of a game's code."""

import sys
from types import SimpleNamespace
from typing import Any

from engine_plugin.ecs.component import Component

_PACKAGE = __name__.partition(".")[0]


def is_ours(kind: type) -> bool:
    return getattr(sys.modules[_PACKAGE], kind.__name__, None) is kind


def our_base(kind: type) -> type[Any] | None:
    """The component or layer of ours that a class is, or derives from."""
    return next((base for base in kind.__mro__ if issubclass(base, Component) and is_ours(base)), None)


def name_of(kind: type) -> str:
    """Ours go by their public names, which no release changes."""
    name = kind.__name__ if is_ours(kind) else f"{kind.__module__}:{kind.__qualname__}"
    if _is_closed(kind):
        raise TypeError(f"a {kind.__name__} is no plain data")
    if _found(name) is not kind:
        raise TypeError(f"the class {kind.__name__} is not defined at the top of a module")
    return name


def _found(name: str) -> Any:
    module, _, path = name.rpartition(":")
    found: Any = sys.modules.get(module or _PACKAGE)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found


def class_named(name: str) -> type[Any]:
    found = _found(name)
    if not isinstance(found, type) or _is_closed(found):
        raise ValueError(f"it has a {name}, which is no class that this game has imported")
    return found


def blank(kind: type[Any]) -> Any:
    """An instance without attributes. It raises `TypeError` for a class that C has a part in."""
    return kind() if kind is SimpleNamespace else object.__new__(kind)


def _is_closed(kind: type) -> bool:
    """Python's classes and our private ones are no plain data. Nor is one that frees something."""
    package = kind.__module__.partition(".")[0]
    if package == _PACKAGE and not (is_ours(kind) or ".demos." in kind.__module__):
        return True
    is_plain = kind in (str, int, float, list, dict, set, tuple, SimpleNamespace)
    return (package in sys.stdlib_module_names and not is_plain) or hasattr(kind, "__del__")
