"""Components as JSON. Whatever is not a number, text or None is an object whose one key names its kind."""

import dataclasses
import enum
from collections import deque
from collections.abc import Hashable
from types import MethodType
from typing import Any

from engine_plugin.ecs.component import Component, Grounded, arguments_of, settings_of, state_of
from engine_plugin.ecs.database import Components
from engine_plugin.ecs.settings import Settings
from engine_plugin.layers.layer import Layer
from engine_plugin.physics.collision_world import CollisionWorld
from engine_plugin.saving.catalogue import ASSETS
from engine_plugin.saving.classes import blank, is_ours, name_of, our_base
from engine_plugin.saving.values import FORMS, form_name

_PLAIN = frozenset((bool, int, float, str, type(None)))
_GENERATORS = "Random", "Generator"


class Encoder:
    """An object with an identity gets an entry in `objects`. Whatever holds it has its number."""

    def __init__(self, is_thorough: bool = True) -> None:
        """One that only looks for assets need not be thorough."""
        self._is_thorough = is_thorough
        self.objects: list[dict[str, Any]] = []
        self.assets: list[Any] = []
        self._places: dict[int, int] = {}  # By the id of an asset, its place in `assets`.
        self._met: dict[
            int, tuple[Any, dict[str, Any]]
        ] = {}  # By id: a changeable value, and its first JSON.
        self._waiting: deque[tuple[Any, dict[str, Any]]] = deque()  # Objects whose entries are to be filled.

    def entity(self, entity: int, components: Components) -> list[list[Any]]:
        """Pairs of the class that esper knows a component by, and the component."""
        pairs = []
        for kind, component in components.items():
            try:
                pairs.append([name_of(kind), self.component(component)])
            except (TypeError, ValueError, RecursionError) as error:
                advice = f"Leave it out with skip=[{kind.__name__}]"
                raise TypeError(
                    f"entity {entity}: its {kind.__name__} cannot be saved: {error}. {advice}"
                ) from None
        return pairs

    def component(self, component: Any) -> Any:
        """Objects take turns, so that no chain of them is too long."""
        self._waiting.clear()
        saved = self._encode(component)
        while self._waiting:
            self._fill(*self._waiting.popleft())
        return saved

    def _encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if id(value) in self._met:
            return self._again(self._met[id(value)][1])
        if name := form_name(value):
            saved = {name: list(map(self._encode, FORMS[name].parts(value)))}
            if name in _GENERATORS or not isinstance(value, Hashable):
                self._met[id(value)] = value, saved
            return saved
        if isinstance(value, ASSETS):
            if self._places.setdefault(id(value), len(self.assets)) == len(self.assets):
                self.assets.append(value)
            return {"asset": self._places[id(value)]}
        match value:
            case type():
                return {"class": name_of(value)}
            case enum.Enum():
                return {"enum": [name_of(kind), self._encode(value.value)]}
            case tuple():
                return {"record": [name_of(kind), *map(self._encode, value)]}
            case MethodType(__name__="ground_height", __self__=Grounded() as mover):
                return {"ground of": self._encode(mover)}
            case MethodType(__name__="ground_height", __self__=CollisionWorld()):
                return {"ground of": None}
        if is_ours(kind) and not isinstance(value, Component | Settings):
            if not dataclasses.is_dataclass(value):
                raise TypeError(f"a {kind.__name__} belongs to the running game")
            return {"made": [name_of(kind), self._each(_fields(value))]}
        self.objects.append({"class": name_of(kind)})
        self._waiting.append((value, self.objects[-1]))
        self._met[id(value)] = value, {"object": len(self.objects) - 1}
        return self._met[id(value)][1]

    def _again(self, first: dict[str, Any]) -> dict[str, Any]:
        """A list or the like that turns out to be shared moves into `objects`."""
        if "object" not in first:
            self.objects.append({"value": dict(first)})
            first.clear()
            first["object"] = len(self.objects) - 1
        return first

    def _each(self, values: dict[str, Any]) -> dict[str, Any]:
        saved = {}
        for name, value in values.items():
            try:
                saved[name] = self._encode(value)
            except TypeError as error:
                raise TypeError(f"in {name!r}, {error}") from None
        return saved

    def _fill(self, value: Any, entry: dict[str, Any]) -> None:
        if our_base(type(value)):
            entry["arguments"] = self._each(arguments_of(value))
            entry["settings"] = self._each(settings_of(value))
            if self._is_thorough:
                entry["state"] = state_of(value)
        if not is_ours(type(value)) or isinstance(value, Settings):
            entry["fields"] = self._each(_fields(value))


def _fields(value: Any) -> dict[str, Any]:
    kind = type(value)
    if isinstance(value, Component):
        is_own = our_base(kind) is Layer
        return {
            name: one
            for name, one in vars(value).items()
            if name != "_watcher" and (is_own or name[0] != "_")
        }
    if is_ours(kind) and dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    try:
        blank(kind)
    except TypeError:
        raise TypeError(f"a {kind.__name__} holds more than attributes") from None
    state: Any = object.__getstate__(value)
    own, slots = state if isinstance(state, tuple) else (state, None)
    return {**(own or {}), **(slots or {})}
