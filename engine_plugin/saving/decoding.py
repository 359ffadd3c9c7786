"""Components from what `encoding` made of them."""

import dataclasses
import enum
from collections.abc import Mapping, Sequence
from typing import Any

from engine_plugin.assets.rig import Pose
from engine_plugin.components.procedural_pose import ProceduralPose
from engine_plugin.components.state_machine import State, StateMachine
from engine_plugin.ecs.component import apply_settings, arguments_of
from engine_plugin.ecs.settings import Settings
from engine_plugin.physics.collision_world import collision_world_of
from engine_plugin.saving.classes import blank, class_named, is_ours, our_base
from engine_plugin.saving.values import FORMS
from engine_plugin.world.tick import current_tick


class Decoder:
    """`living` has, by number, the objects that are to be filled in again where they were made alike."""

    def __init__(self, entries: Sequence[Any], assets: Sequence[Any], living: Mapping[int, Any]) -> None:
        self._entries, self._assets, self._living = entries, assets, dict(living)
        self._made: dict[int, Any] = {}
        self._reused: set[int] = set()  # The ids of living objects, each of which takes one entry.

    def decode(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        match next(iter(value.items())):
            case name, list(parts) if name in FORMS:
                return FORMS[name].whole(list(map(self.decode, parts)))
            case "object", int(number):
                return self._object(number)
            case "asset", int(place):
                return self._assets[place]
            case "class", name:
                return class_named(name)
            case "enum", [name, member] if issubclass(class_named(name), enum.Enum):
                return class_named(name)(self.decode(member))
            case "record", [name, *items]:
                return tuple.__new__(class_named(name), map(self.decode, items))
            case "ground of", mover:
                return (self.decode(mover) or collision_world_of(current_tick("load_world"))).ground_height
            case "made", [name, fields] if is_ours(kind := class_named(name)) and dataclasses.is_dataclass(
                kind
            ):
                return kind(**self._each(fields))
        raise ValueError(f"it holds {value!r:.80}")

    def fill_in(self) -> None:
        """Gives every object its settings and its state, once all that they can refer to has been made."""
        made = [self._object(number) for number, entry in enumerate(self._entries) if "class" in entry]
        for one, entry in zip(made, (entry for entry in self._entries if "class" in entry), strict=True):
            if "settings" in entry:
                apply_settings(one, self._each(entry["settings"]))
            if entry.get("state"):
                one.set_state(entry["state"])
            if "fields" in entry and not _is_key(type(one)):
                self._set_fields(one, entry["fields"])

    def _set_fields(self, made: Any, saved: dict[str, Any]) -> None:
        if not (our_base(type(made)) or isinstance(made, Settings)):
            getattr(made, "__dict__", {}).clear()
        # Its plain fields come first, since its hash may be wanted on the way to the others.
        for name in sorted(saved, key=lambda name: _is_key(type(made)) and isinstance(saved[name], dict)):
            (setattr if isinstance(made, Settings) else object.__setattr__)(
                made, name, self.decode(saved[name])
            )

    def _each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(value) for name, value in values.items()}

    def _object(self, number: int) -> Any:
        if number in self._made:
            return self._made[number]
        entry, living = self._entries[number], self._living.get(number)
        if "value" in entry:
            return self._made.setdefault(number, self.decode(entry["value"]))
        kind, arguments = class_named(entry["class"]), self._each(entry.get("arguments", {}))
        made = _make(kind, arguments) if "arguments" in entry or is_ours(kind) else blank(kind)
        is_free = type(living) is kind and id(living) not in self._reused and not _is_key(kind)
        if is_free and ("arguments" not in entry or _are_alike(living, made)):
            made = living
            self._reused.add(id(living))
        self._made[number] = made
        if _is_key(kind):
            self._set_fields(made, entry["fields"])
        elif isinstance(made, StateMachine):
            self._adopt_states(made, arguments["*"][0])
        elif isinstance(made, ProceduralPose):
            self._offer_layers(made, [saved["object"] for saved in entry["settings"]["layers"]["tuple"]])
        return made

    def _adopt_states(self, machine: StateMachine, given: dict[str, State]) -> None:
        """A machine makes its own copies of its layers and blend spaces, which stand for those given."""
        own = arguments_of(machine)["*"][0]
        copies = {id(given[name].motion): state.motion for name, state in own.items()}
        self._made |= {key: copies[id(one)] for key, one in self._made.items() if id(one) in copies}

    def _offer_layers(self, pose: ProceduralPose, numbers: list[int]) -> None:
        """Each living layer may serve for the first saved one of its class."""
        for layer in pose.layers:
            for number in numbers:
                if number not in self._living and class_named(self._entries[number]["class"]) is type(layer):
                    self._living[number] = layer
                    break


def _is_key(kind: type) -> bool:
    """Whether its hash goes by its fields. Such an object needs them at once, and must never change."""
    own: object = kind.__hash__
    return own not in (None, object.__hash__) and not issubclass(kind, Settings)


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
