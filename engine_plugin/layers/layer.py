"""What all procedural layers have in common."""

import copy
import ctypes
import inspect
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import LARGEST, as_vector, finite
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.common import PlainRecord, Weighted
from engine_plugin.kernels.runtime.compiling import Table
from engine_plugin.kernels.runtime.memory import Address

if TYPE_CHECKING:
    from engine_plugin.layers.batch import LayerBatch

# Where to report a change: the set of entities that a system will look at again, and the entity.
Watcher: TypeAlias = tuple[dict[int, None], int]

_NEVER_NEGATIVE = ("fade_length", "fade_time", "waited", "yaw_limit", "rise_limit", "pace", "rough_pace")


class Plan(Protocol):
    """What a layer prepares from a rig. It owns the memory behind its address."""

    @property
    def address(self) -> Address: ...


class Setting:
    """A number of its holder's `_record` as a checked attribute."""

    def __init__(self, low: float = -LARGEST, high: float = LARGEST) -> None:
        self.low, self.high = low, high

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, holder: None, owner: type) -> Self: ...
    @overload
    def __get__(self, holder: object, owner: type) -> float: ...
    def __get__(self, holder: Any, owner: type) -> Any:
        return self if holder is None else getattr(holder._record, self._name)

    def __set__(self, holder: Any, value: float) -> None:
        setattr(holder._record, self._name, finite(value, self._name, self.low, self.high))


class VectorSetting:
    """Three numbers of a layer's record, whose names end in _x, _y and _z."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._fields = name, [f"{name}_{axis}" for axis in "xyz"]

    def __get__(self, layer: "Layer | None", owner: type) -> Any:
        return self if layer is None else tuple(getattr(layer._record, field) for field in self._fields)

    def __set__(self, layer: "Layer", value: ArrayLike) -> None:
        for field, number in zip(self._fields, as_vector(value, self._name), strict=True):
            setattr(layer._record, field, number)


class Layer:
    """One step of a `ProceduralPose`. It belongs to one entity, and binds to its rig on the next tick.

    For a layer of your own, subclass it and write `apply`.
    """

    _RECORD: ClassVar[type[Weighted]] = PlainRecord
    _SHARED: ClassVar[tuple[str, ...]] = ()  # attributes that a copy shares with its original
    _CALLS_GAME: ClassVar[bool] = False
    _IS_OWN: ClassVar[bool] = False  # the game has written its `apply`
    _record: Any
    _watcher: Watcher | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        apply = inspect.getattr_static(cls, "apply")
        cls._IS_OWN = apply is not vars(Layer)["apply"]
        if inspect.isfunction(apply):
            raise TypeError(f"{cls.__name__}.apply must be a @classmethod: one call serves all characters")
        if cls._IS_OWN and cls._RECORD is not PlainRecord:
            raise TypeError(f"{cls.__name__} cannot replace the apply of a built-in layer: subclass Layer")

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls)  # here, so that a subclass need not call `__init__`
        layer._record = cls._RECORD(1.0)
        return layer

    def __init__(self, *, weight: float = 1.0) -> None:
        self.weight = weight

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at weight {self.weight:.3g}>"

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = type(self).__new__(type(self))
        twin._record = self._RECORD.from_buffer_copy(self._record)
        for name, value in vars(self).items():
            if name not in ("_record", "_watcher"):
                vars(twin)[name] = value if name in self._SHARED else copy.deepcopy(value, memo)
        return twin

    @property
    def weight(self) -> float:
        """How much of the layer shows, from 0 to 1. Setting it ends a fade."""
        return self._record.weight  # type: ignore[no-any-return]

    @weight.setter
    def weight(self, weight: float) -> None:
        self._record.weight, self._record.fade_length = finite(weight, "weight", 0, 1), 0.0

    def fade(self, weight: float, duration: float) -> None:
        """Takes the weight to `weight` over `duration` seconds. A fade that is on its way there goes on."""
        weight, duration = finite(weight, "weight", 0, 1), finite(duration, "duration", 0)
        state = self._record
        if duration == 0:
            self.weight = weight
        elif not (state.fade_length == duration and state.fade_to == weight):
            state.fade_from, state.fade_to, state.fade_time = state.weight, weight, 0.0
            state.fade_length = duration

    def bind(self, rig: Rig) -> None:
        """Called before the layer runs on a rig. Raise `ValueError` here if it cannot."""

    @classmethod
    def apply(cls, batch: "LayerBatch", dt: float) -> None:
        """Edits the poses of all characters of one rig that have this layer. Called once a tick."""
        raise NotImplementedError

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game, with the public attributes of a subclass that are plain or arrays."""
        fields = {name: getattr(self._record, name) for name, _ in self._record._fields_}
        own = {
            name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            for name, value in vars(self).items()
            if not name.startswith("_")
        }
        plain = {name: copy.deepcopy(value) for name, value in own.items() if _is_plain(value)}
        return {"layer": type(self).__name__, **fields, "attributes": plain}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave, from a layer that was made the same way."""
        loaded = self._load_record(state)
        ctypes.memmove(ctypes.addressof(self._record), ctypes.addressof(loaded), ctypes.sizeof(loaded))
        for name, value in state["attributes"].items():
            now = vars(self).get(name)
            vars(self)[name] = (
                np.array(value, now.dtype) if isinstance(now, np.ndarray) else copy.deepcopy(value)
            )
        self._changed()

    def _load_record(self, state: Mapping[str, Any]) -> Any:
        name = type(self).__name__
        if not isinstance(state, Mapping) or state.get("layer") != name:
            raise ValueError(f"state must come from {name}.get_state(), not {state!r:.80}")
        own = state.get("attributes")
        if not isinstance(own, Mapping) or not all(isinstance(key, str) and key[:1] != "_" for key in own):
            raise ValueError(f"the state of {name} lacks its 'attributes'")
        loaded = self._RECORD()
        for field, kind in self._record._fields_:
            if field not in state:
                raise ValueError(f"the state of {name} lacks {field!r}")
            limits = getattr(type(self), field, None)
            if field in ("weight", "fade_from", "fade_to"):
                limits = Setting(0, 1)
            elif not isinstance(limits, Setting):
                limits = Setting(0 if field in _NEVER_NEGATIVE else -LARGEST)
            value = finite(state[field], field, limits.low, limits.high)
            setattr(loaded, field, value if kind is ctypes.c_double else int(value))
        return loaded

    def _changed(self) -> None:
        """Has the layer bound again."""
        if self._watcher:
            self._watcher[0][self._watcher[1]] = None

    def _prepare(self, rig: Rig) -> Plan | None:
        """Checks that the layer can work on this rig, and gives what its kernel needs."""
        raise TypeError(f"{type(self).__name__} needs the classmethod apply(cls, batch, dt)")

    def _batch_key(self) -> Hashable:
        """Layers of one class with equal keys run in one call."""
        return None

    def _run(self, table: Table, dt: float) -> None:
        """Runs all layers of a call, of which this is one."""
        raise NotImplementedError


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return type(value) in (bool, int, float, str, type(None))
