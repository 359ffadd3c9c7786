"""Components from what `encoding` made of them."""

import dataclasses
import enum
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from engine_plugin.assets.rig import Pose
from engine_plugin.components.procedural_pose import ProceduralPose
from engine_plugin.components.state_machine import State, StateMachine
from engine_plugin.ecs.component import apply_settings, arguments_of
from engine_plugin.ecs.settings import Settings
from engine_plugin.physics.collision_world import collision_world_of
from engine_plugin.saving.classes import blank, class_named, is_ours, our_base
from engine_plugin.saving.encoding import COLLECTIONS
from engine_plugin.tables.mask_table import ModelMask
from engine_plugin.world.tick import current_tick


class Decoder:
    """`living` has, by number, the objects that are to be filled in again where they were made alike."""

    def __init__(self, entries: Sequence[Any], assets: Sequence[Any], living: Mapping[int, Any]) -> None:
        self._entries, self._assets, self._living = entries, assets, living
        self._made: dict[int, Any] = {}

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self.decode, value))
        if not isinstance(value, dict):
            return value
        match next(iter(value.items())):
            case "object", int(number):
                return self._object(number)
            case "asset", int(place):
                return self._assets[place]
            case "tuple" | "set" | "frozenset" as kind, items:
                return COLLECTIONS[kind](self.decode(items))
            case "dict" | "mask" as kind, pairs:
                return (dict if kind == "dict" else ModelMask)(dict(self.decode(pairs)))
            case "array", [dtype, shape, numbers] if np.dtype(dtype).kind in "biuf":
                return np.array(numbers, dtype).reshape(shape)[()]
            case "deque", [items, longest]:
                return deque(self.decode(items), longest)
            case "bytes", text:
                return bytes.fromhex(text)
            case "path", text:
                return Path(text)
            case "enum", [name, member] if issubclass(class_named(name), enum.Enum):
                return class_named(name)(self.decode(member))
            case "record", [name, items]:
                return tuple.__new__(class_named(name), self.decode(items))
            case "pose", arguments:
                return Pose(*self.decode(arguments))
            case "method", [owner, "ground_height"]:
                return self.decode(owner).ground_height
            case "level", "ground_height":
                return collision_world_of(current_tick("load_world")).ground_height
            case "made", [name, fields] if is_ours(kind := class_named(name)) and dataclasses.is_dataclass(
                kind
            ):
                return kind(**self._each(fields))
        raise ValueError(f"it holds {value!r:.80}")

    def fill_in(self) -> None:
        """Gives every object its settings and its state, once all that they can refer to has been made."""
        for number in range(len(self._entries)):
            self._object(number)
        for number, entry in enumerate(self._entries):
            made = self._made[number]
            if "settings" in entry:
                apply_settings(made, self._each(entry["settings"]))
            if entry.get("state"):
                made.set_state(entry["state"])
            if "fields" in entry and not (our_base(type(made)) or isinstance(made, Settings)):
                getattr(made, "__dict__", {}).clear()
            for name, value in self._each(entry.get("fields", {})).items():
                (setattr if isinstance(made, Settings) else object.__setattr__)(made, name, value)

    def _each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(value) for name, value in values.items()}

    def _object(self, number: int) -> Any:
        if number not in self._made:
            entry, living = self._entries[number], self._living.get(number)
            kind = class_named(entry["class"])
            arguments = self._each(entry.get("arguments", {}))
            made = _make(kind, arguments) if "arguments" in entry or is_ours(kind) else blank(kind)
            is_alike = type(living) is kind and ("arguments" not in entry or _are_alike(living, made))
            self._made[number] = made = living if is_alike else made
            if isinstance(made, StateMachine):  # It has made its own copies of its layers and blend spaces.
                own, given = arguments_of(made)["*"][0], arguments["*"][0]
                copies = {id(given[name].motion): state.motion for name, state in own.items()}
                self._made |= {key: copies[id(one)] for key, one in self._made.items() if id(one) in copies}
            if isinstance(made, ProceduralPose):
                layers = (saved["object"] for saved in entry["settings"]["layers"]["tuple"])
                self._living = {**dict(zip(layers, made.layers, strict=False)), **self._living}
        return self._made[number]


def _make(kind: type[Any], arguments: dict[str, Any]) -> Any:
    base, options = our_base(kind), {name: value for name, value in arguments.items() if name != "*"}
    if base is None and not (is_ours(kind) and issubclass(kind, Settings)):
        raise ValueError(f"a {kind.__name__} is no component")
    maker: Any = base or object
    made = maker.__new__(kind)
    (base or kind).__init__(made, *arguments.get("*", ()), **options)
    return made


def _are_alike(one: Any, other: Any) -> bool:
    """Whether they were made the same way."""
    if type(one) is not type(other):
        return False
    if our_base(type(one)):
        return _are_alike(arguments_of(one), arguments_of(other))
    if isinstance(one, dict):
        return _are_alike(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_are_alike, one, other))
    if isinstance(one, Pose):
        return one.rig.matches(other.rig)
    return _are_alike(vars(one), vars(other)) if isinstance(one, State) else bool(one == other)
