"""What all procedural layers have in common."""

import copy
import ctypes
import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from engine_plugin.assets.arrays import LARGEST, finite
from engine_plugin.assets.rig import Rig
from engine_plugin.ecs.component import Component, Watcher
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.common import PlainRecord, Weighted
from engine_plugin.kernels.runtime.memory import declared_fields
from engine_plugin.layers.batch import LayerBatch
from engine_plugin.layers.step import Followed, LayerContext, Step

_TIMES = "fade_length", "fade_time", "waited"


class Layer(Component[Any]):
    """One step of a `ProceduralPose`. It belongs to one entity, and binds to its rig on the next tick.

    For a layer of your own, subclass it and write `apply`.
    """

    _RECORD: ClassVar[type[Weighted]] = PlainRecord
    _AHEAD_OF: ClassVar[tuple[type, ...]] = ()  # It moves in front of layers of these classes.
    _TRAILS: ClassVar[bool] = False  # It follows whatever the pose is, and so runs after a ragdoll.
    _SHARED: ClassVar[tuple[str, ...]] = ()  # A copy shares these attributes with its original.
    _NEVER_NEGATIVE: ClassVar[tuple[str, ...]] = ()  # Fields of the record that `set_state` checks so.
    _ADDED: ClassVar[tuple[str, ...]] = ()  # Fields that older states lack. They then keep their values.
    _IS_OWN: ClassVar[bool] = False  # The game has written its `apply`.
    _watcher: Watcher

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        apply = inspect.getattr_static(cls, "apply")
        cls._IS_OWN = apply is not vars(Layer)["apply"]
        if inspect.isfunction(apply):
            raise TypeError(f"{cls.__name__}.apply must be a @classmethod: one call serves all characters")
        if cls._IS_OWN and cls._RECORD is not PlainRecord:
            raise TypeError(f"{cls.__name__} cannot replace the apply of a built-in layer: subclass Layer")
        fields = declared_fields(cls._RECORD)
        for name, value in inspect.getmembers_static(cls) if "_RECORD" in vars(cls) else ():
            if isinstance(value, Setting) and name not in fields:
                raise TypeError(f"the Setting {cls.__name__}.{name} has no field in {cls._RECORD.__name__}")

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls)  # here, so that a subclass need not call `__init__`
        layer._core, layer._watcher = cls._RECORD(1.0), Watcher()
        return layer

    def __init__(self, *, weight: float = 1.0) -> None:
        self.weight = weight

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at weight {self.weight:.3g}>"

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = memo[id(self)] = type(self).__new__(type(self))
        twin._core = self._RECORD.from_buffer_copy(self._core)
        for name, value in vars(self).items():
            if name != "_watcher":
                vars(twin)[name] = value if name in self._SHARED else copy.deepcopy(value, memo)
        return twin

    @property
    def weight(self) -> float:
        """How much of the layer shows, from 0 to 1. Setting it ends a fade."""
        return self._core.weight  # type: ignore[no-any-return]

    @weight.setter
    def weight(self, weight: float) -> None:
        self._core.weight, self._core.fade_length = finite(weight, "weight", 0, 1), 0.0

    def fade(self, weight: float, duration: float) -> None:
        """Takes the weight to `weight` over `duration` seconds. A fade that is on its way there goes on."""
        weight, duration = finite(weight, "weight", 0, 1), finite(duration, "duration", 0)
        state = self._core
        if duration == 0:
            self.weight = weight
        elif not (state.fade_length == duration and state.fade_to == weight):
            state.fade_from, state.fade_to, state.fade_time = state.weight, weight, 0.0
            state.fade_length = duration

    def bind(self, rig: Rig) -> None:
        """Called before the layer runs on a rig. Raise `ValueError` here if it cannot."""

    @classmethod
    def apply(cls, batch: LayerBatch, dt: float) -> None:
        """Edits the poses of all characters of one rig that have this layer. Called once a tick."""
        raise NotImplementedError

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game, with the public attributes of a subclass that are plain or arrays."""
        fields = {name: getattr(self._core, name) for name, _ in self._core._fields_}
        own = {
            name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            for name, value in vars(self).items()
            if not name.startswith("_")
        }
        plain = {name: copy.deepcopy(value) for name, value in own.items() if _is_plain(value)}
        return {"layer": type(self).__name__, **fields, "attributes": plain}

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave, from a layer that was made the same way."""
        loaded = self._load_record(state)
        ctypes.memmove(self._core.address, loaded.address, ctypes.sizeof(loaded))
        for name, value in state["attributes"].items():
            now = vars(self).get(name)
            vars(self)[name] = (
                np.array(value, now.dtype) if isinstance(now, np.ndarray) else copy.deepcopy(value)
            )
        self._watcher.notify()

    def _load_record(self, state: Mapping[str, Any]) -> Any:
        name = type(self).__name__
        if not isinstance(state, Mapping) or state.get("layer") != name:
            raise ValueError(f"state must come from {name}.get_state(), not {state!r:.80}")
        own = state.get("attributes")
        if not isinstance(own, Mapping) or not all(isinstance(key, str) and key[:1] != "_" for key in own):
            raise ValueError(f"the state of {name} lacks its 'attributes'")
        loaded = self._RECORD.from_buffer_copy(self._core)
        for field, kind in self._core._fields_:
            if field not in state:
                if field in self._ADDED:
                    continue
                raise ValueError(f"the state of {name} lacks {field!r}")
            limits = getattr(type(self), field, None)
            if field in ("weight", "fade_from", "fade_to"):
                limits = Setting(0, 1)
            elif not isinstance(limits, Setting):
                limits = Setting(0 if field in (*_TIMES, *self._NEVER_NEGATIVE) else -LARGEST)
            value = finite(state[field], field, limits.low, limits.high)
            setattr(loaded, field, value if kind is ctypes.c_double else int(value))
        return loaded

    def _prepare(self, context: LayerContext) -> Step:
        """Checks that a built-in layer can work on this entity, and declares what it needs.

        It runs before the first tick, when the entity's components change, and after `_watcher.notify`.
        """
        raise TypeError(f"{type(self).__name__} needs the classmethod apply(cls, batch, dt)")

    def _targets(self) -> list[Followed]:
        """The entities and Transforms that it follows, for `LayerRow.targets`."""
        return []


def prepare_layer(layer: Layer, context: LayerContext) -> Step:
    layer.bind(context.rig)
    return Step(None, calls_game=True) if layer._IS_OWN else layer._prepare(context)


def targets_of(layer: Layer) -> list[Followed]:
    return layer._targets()


def watcher_of(layer: Layer) -> Watcher:
    return layer._watcher


def in_running_order(layers: Iterable[Layer]) -> list[Layer]:
    """The given order, but for the layers that declare themselves ahead of others."""
    ordered: list[Layer] = []
    for layer in layers:
        later = (place for place, other in enumerate(ordered) if isinstance(other, layer._AHEAD_OF))
        ordered.insert(next(later, len(ordered)) if layer._AHEAD_OF else len(ordered), layer)
    return ordered


def overruled(layers: Sequence[Layer], by: Sequence[Layer]) -> list[Layer]:
    """A ragdoll and the like run after all layers but those that trail."""
    return [
        *(layer for layer in layers if not layer._TRAILS),
        *by,
        *(layer for layer in layers if layer._TRAILS),
    ]


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return type(value) in (bool, int, float, str, type(None))
