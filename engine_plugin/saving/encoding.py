"""Components as JSON. Whatever JSON lacks is an object whose first key names its kind."""

import dataclasses
import enum
from collections import deque
from pathlib import PurePath
from types import MethodType
from typing import Any

import numpy as np

from engine_plugin.assets.rig import Pose
from engine_plugin.components.procedural_pose import ProceduralPose
from engine_plugin.ecs.component import Component, Grounded, arguments_of, settings_of
from engine_plugin.ecs.database import Components
from engine_plugin.ecs.settings import Settings
from engine_plugin.layers.layer import Layer
from engine_plugin.physics.collision_world import CollisionWorld
from engine_plugin.saving.catalogue import ASSETS
from engine_plugin.saving.classes import blank, is_ours, name_of, our_base
from engine_plugin.tables.mask_table import ModelMask

COLLECTIONS: dict[str, type] = {kind.__name__: kind for kind in (tuple, set, frozenset)}
_PLAIN = bool, int, float, str, type(None)


class Encoder:
    """An object with an identity gets an entry in `objects`. Whatever holds it has its number."""

    def __init__(self, is_thorough: bool = True) -> None:
        """One that only looks for assets need not be thorough."""
        self._is_thorough = is_thorough
        self.objects: list[dict[str, Any]] = []
        self._originals: list[Any] = []  # They keep their ids in use.
        self.assets: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._places: dict[int, int] = {}  # By the id of an asset, its place in `assets`.

    def entity(self, entity: int, components: Components) -> list[list[Any]]:
        """Pairs of the class that esper knows a component by, and the component."""
        pairs = []
        for kind, component in components.items():
            try:
                pairs.append([name_of(kind), self.encode(component)])
            except (TypeError, ValueError, RecursionError) as error:
                advice = f"Leave it out with skip=[{kind.__name__}]"
                raise TypeError(
                    f"entity {entity}: its {kind.__name__} cannot be saved: {error}. {advice}"
                ) from None
        return pairs

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is list:
            return list(map(self.encode, value))
        if kind in COLLECTIONS.values():
            return {kind.__name__: list(map(self.encode, value))}
        if isinstance(value, ASSETS):
            if self._places.setdefault(id(value), len(self.assets)) == len(self.assets):
                self.assets.append(value)
            return {"asset": self._places[id(value)]}
        match value:
            case dict() if kind in (dict, ModelMask):
                return {"dict" if kind is dict else "mask": [self.encode([*pair]) for pair in value.items()]}
            case np.ndarray() | np.generic() if value.dtype.kind in "biuf":
                return {"array": [value.dtype.name, value.shape, value.ravel().tolist()]}
            case deque():
                return {"deque": [self.encode([*value]), value.maxlen]}
            case bytes():
                return {"bytes": value.hex()}
            case PurePath():
                return {"path": value.as_posix()}
            case enum.Enum():
                return {"enum": [name_of(kind), self.encode(value.value)]}
            case tuple():
                return {"record": [name_of(kind), self.encode([*value])]}
            case Pose():
                arrays = value.translations, value.rotations, value.scales, value.morph_weights
                return {"pose": self.encode([value.rig, *arrays])}
            case MethodType() if value.__name__ == "ground_height" and isinstance(value.__self__, Grounded):
                return {"method": [self.encode(value.__self__), value.__name__]}
            case MethodType() if value.__name__ == "ground_height" and isinstance(
                value.__self__, CollisionWorld
            ):
                return {"level": value.__name__}
        if dataclasses.is_dataclass(value) and is_ours(kind) and not isinstance(value, Settings):
            return {"made": [name_of(kind), self._each(_fields(value))]}
        return {"object": self._number(value)}

    def _each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.encode(value) for name, value in values.items()}

    def _number(self, value: Any) -> int:
        if id(value) not in self._numbers:
            self._numbers[id(value)], entry = (
                len(self.objects),
                dict[str, Any]({"class": name_of(type(value))}),
            )
            self.objects.append(entry)
            self._originals.append(value)
            if our_base(type(value)):
                entry["arguments"] = self._each(arguments_of(value))
                entry["settings"] = self._each(settings_of(value))
            # The layers of a pose are objects of their own.
            has_state = (
                our_base(type(value)) and hasattr(value, "get_state") and type(value) is not ProceduralPose
            )
            if has_state and self._is_thorough:
                entry["state"] = value.get_state()
            if not is_ours(type(value)) or isinstance(value, Settings):
                entry["fields"] = self._each(_fields(value))
        return self._numbers[id(value)]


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
