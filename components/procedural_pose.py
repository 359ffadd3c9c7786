"""An entity's procedural layers."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self, TypeVar, overload

from engine_plugin.ecs.component import Component, Watcher
from engine_plugin.ecs.lock import locked
from engine_plugin.layers.layer import Layer

_L = TypeVar("_L", bound=Layer)


class LayerList(NamedTuple):
    layers: list[Layer]
    watcher: Watcher


class ProceduralPose(Component[LayerList]):
    """Layers such as `Idle()` and `LookAt(...)`, applied in order over the blended pose.

    Find one by its place or its class: `pose[0]`, `pose[LookAt]`.
    """

    __slots__ = ()

    def __init__(self, *layers: Layer) -> None:
        self._core = LayerList([], Watcher())
        for layer in layers:
            self.add(layer)

    def __repr__(self) -> str:
        return f"ProceduralPose({', '.join(map(repr, self._core.layers))})"

    def _copy(self, memo: dict[Any, Any]) -> Self:
        return type(self)(*(copy.deepcopy(layer, memo) for layer in self._core.layers))

    def _settings(self) -> dict[str, Any]:
        return {"layers": self.layers}

    def _state(self) -> None:
        """Its layers are objects of their own."""

    @locked
    def _apply_settings(self, settings: dict[str, Any]) -> None:
        self._core.layers[:] = ProceduralPose(*settings["layers"])
        self._core.watcher.notify()

    def __iter__(self) -> Iterator[Layer]:
        return iter(self.layers)

    def __contains__(self, layer: Layer | type[Layer]) -> bool:
        return any(
            isinstance(own, layer) if isinstance(layer, type) else own is layer for own in self._core.layers
        )

    @overload
    def __getitem__(self, key: int) -> Layer: ...
    @overload
    def __getitem__(self, key: type[_L]) -> _L: ...
    def __getitem__(self, key: int | type[Layer]) -> Layer:
        if not isinstance(key, type):
            return self._core.layers[key]
        for layer in self._core.layers:
            if isinstance(layer, key):
                return layer
        raise KeyError(f"{self!r} has no {key.__name__}")

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(self._core.layers)

    @locked
    def add(self, layer: _L, index: int | None = None) -> _L:
        """Puts a layer last, or at `index`, and returns it."""
        if not isinstance(layer, Layer):
            hint = f"{layer.__name__}()" if isinstance(layer, type) else "Breathing()"
            raise TypeError(f"ProceduralPose takes layers, such as {hint}, not {layer!r}")
        if self._core.layers and layer in self:
            raise ValueError(f"{layer!r} is in this ProceduralPose already")
        self._core.layers.insert(len(self._core.layers) if index is None else index, layer)
        self._core.watcher.notify()
        return layer

    @locked
    def remove(self, layer: Layer | type[Layer]) -> None:
        """Takes out this layer, or the first of this class."""
        if layer not in self:
            raise ValueError(f"{layer!r} is not in {self!r}")
        gone = self[layer] if isinstance(layer, type) else layer
        self._core.layers[:] = [own for own in self._core.layers if own is not gone]
        self._core.watcher.notify()

    @locked
    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game."""
        return {"layers": [layer.get_state() for layer in self._core.layers]}

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave, from a ProceduralPose with the same kinds of layer."""
        states = state.get("layers") if isinstance(state, Mapping) else None
        if not isinstance(states, list | tuple) or len(states) != len(self._core.layers):
            raise ValueError(
                f"state must come from a ProceduralPose of {len(self._core.layers)} layers, like this"
            )
        before = [layer.get_state() for layer in self._core.layers]
        try:
            for layer, saved in zip(self._core.layers, states, strict=True):
                layer.set_state(saved)
        except Exception:
            for layer, saved in zip(self._core.layers, before, strict=True):
                layer.set_state(saved)
            raise
