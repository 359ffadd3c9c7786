"""What the colliders have in common."""

from typing import Any

from engine_plugin.ecs.component import Component
from engine_plugin.ecs.settings import layer_bits
from engine_plugin.kernels.physics.bodies import ColliderRecord


class Collider(Component[ColliderRecord]):
    __slots__ = ()

    def _settings(self) -> dict[str, Any]:
        return {"layers": self.layers}

    @property
    def layers(self) -> int:
        """The collision layers that it is in, as bits. With 0, nothing meets it."""
        return self._core.layers

    @layers.setter
    def layers(self, layers: int) -> None:
        self._core.layers = layer_bits(layers, "layers")
