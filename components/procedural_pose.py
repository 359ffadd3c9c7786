"""An entity's procedural layers."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeVar, overload

from engine_plugin.ecs.component import Component
from engine_plugin.layers.idle import Stance
from engine_plugin.layers.layer import Layer, Watcher
from engine_plugin.layers.procedural_walk import ProceduralWalk

_L = TypeVar("_L", bound=Layer)


class ProceduralPose(Component):
    """Layers such as `Idle()` and `LookAt(...)`, applied in order over the blended pose.

    Find one by its place or its class: `pose[0]`, `pose[LookAt]`.
    """

    __slots__ = ("_layers", "_watcher")

    def __init__(self, *layers: Layer) -> None:
        self._layers: list[Layer] = []
        self._watcher: Watcher | None = None
        for layer in layers:
            self.add(layer)

    def __repr__(self) -> str:
        return f"ProceduralPose({', '.join(map(repr, self._layers))})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(*(copy.deepcopy(layer, memo) for layer in self._layers))

    def __iter__(self) -> Iterator[Layer]:
        return iter(self.layers)

    def __contains__(self, layer: Layer | type[Layer]) -> bool:
        return any(
            isinstance(own, layer) if isinstance(layer, type) else own is layer for own in self._layers
        )

    @overload
    def __getitem__(self, key: int) -> Layer: ...
    @overload
    def __getitem__(self, key: type[_L]) -> _L: ...
    def __getitem__(self, key: int | type[Layer]) -> Layer:
        if not isinstance(key, type):
            return self._layers[key]
        for layer in self._layers:
            if isinstance(layer, key):
                return layer
        raise KeyError(f"{self!r} has no {key.__name__}")

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(self._layers)

    def add(self, layer: _L, index: int | None = None) -> _L:
        """Puts a layer last, or at `index`, and returns it."""
        if not isinstance(layer, Layer):
            hint = f"{layer.__name__}()" if isinstance(layer, type) else "Breathing()"
            raise TypeError(f"ProceduralPose takes layers, such as {hint}, not {layer!r}")
        if self._layers and layer in self:
            raise ValueError(f"{layer!r} is in this ProceduralPose already")
        self._layers.insert(len(self._layers) if index is None else index, layer)
        self._changed()
        return layer

    def remove(self, layer: Layer | type[Layer]) -> None:
        """Takes out this layer, or the first of this class."""
        if layer not in self:
            raise ValueError(f"{layer!r} is not in {self!r}")
        gone = self[layer] if isinstance(layer, type) else layer
        self._layers = [own for own in self._layers if own is not gone]
        self._changed()

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game."""
        return {"layers": [layer.get_state() for layer in self._layers]}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave, from a ProceduralPose with the same kinds of layer."""
        states = state.get("layers") if isinstance(state, Mapping) else None
        if not isinstance(states, list | tuple) or len(states) != len(self._layers):
            raise ValueError(
                f"state must come from a ProceduralPose of {len(self._layers)} layers, like this"
            )
        before = [layer.get_state() for layer in self._layers]
        try:
            for layer, saved in zip(self._layers, states, strict=True):
                layer.set_state(saved)
        except Exception:
            for layer, saved in zip(self._layers, before, strict=True):
                layer.set_state(saved)
            raise

    def _in_effect(self) -> list[Layer]:
        """The layers in order, but a walk goes ahead of an idle, which would leave nothing for it."""
        layers = self._layers
        walks = [layer for layer in layers if isinstance(layer, ProceduralWalk)]
        if not walks:
            return layers
        first = next(place for place, layer in enumerate(layers) if isinstance(layer, Stance))
        return [
            *layers[:first],
            *walks,
            *(own for own in layers[first:] if not isinstance(own, ProceduralWalk)),
        ]

    def _changed(self) -> None:
        if self._watcher:
            self._watcher[0][self._watcher[1]] = None
