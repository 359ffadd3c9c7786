"""What rays, springs and ragdolls know of a body."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from engine_plugin.anatomy.capsules import fitted_capsules
from engine_plugin.assets.model import Model
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.shapes import Capsule, Sphere, checked_capsule
from engine_plugin.ecs.component import Component, Watcher
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.saved import VERSION, reading
from engine_plugin.ecs.settings import layer_bits
from engine_plugin.kernels.physics.capsules import TargetRecord
from engine_plugin.tables.shape_table import ShapeTable, fitted_table, shape_table

MOST_CAPSULES = 256


class ShapeChoice:
    """The core of `BodyShapes`. Each of its users has a watcher."""

    def __init__(self) -> None:
        self.record, self.rays, self.layers = TargetRecord(), Watcher(), Watcher()
        self.given: tuple[Capsule, ...] | None = None
        self.address = self.record.address

    def table(self, rig: Rig) -> ShapeTable:
        return fitted_table(rig) if self.given is None else shape_table(rig, self.given)


class BodyShapes(Component[ShapeChoice]):
    """Capsules on the entity's joints, which rays hit, springs keep out of, and a `Ragdoll` falls on.

    By default they are fitted to the skin of a humanoid or creature. `layers` are as for a collider.
    """

    __slots__ = ()

    def __init__(self, capsules: Iterable[Capsule | Sphere] | None = None, *, layers: int = 1) -> None:
        self._core = ShapeChoice()
        self.capsules, self.layers = capsules, layers

    def __repr__(self) -> str:
        return f"<BodyShapes: {'fitted' if self._core.given is None else len(self._core.given)} capsules>"

    def _copy(self, memo: dict[Any, Any]) -> Self:
        return type(self)(self._core.given, layers=self.layers)

    @staticmethod
    def fit(model: Model) -> list[Capsule]:
        """The capsules that it would use for a model, to edit and give back."""
        return list(fitted_capsules(model.rig))

    @property
    def capsules(self) -> tuple[Capsule, ...] | None:
        """Those that it was given. None stands for the fitted ones."""
        return self._core.given

    @capsules.setter
    @locked
    def capsules(self, capsules: Iterable[Capsule | Sphere] | None) -> None:
        given = None if capsules is None else tuple(map(checked_capsule, capsules))
        if len(given or ()) > MOST_CAPSULES:
            raise ValueError(f"BodyShapes takes at most {MOST_CAPSULES} capsules, not {len(given or ())}")
        self._core.given = given
        self._core.rays.notify()
        self._core.layers.notify()

    @property
    def layers(self) -> int:
        return self._core.record.layers

    @layers.setter
    def layers(self, layers: int) -> None:
        self._core.record.layers = layer_bits(layers, "layers")

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game."""
        given = self._core.given
        rows = (
            None
            if given is None
            else [[list(x) if isinstance(x, tuple) else x for x in one] for one in given]
        )
        return {"version": VERSION, "layers": self.layers, "capsules": rows}

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave. On an error, nothing changes."""
        with reading(state, "BodyShapes"):
            rows, layers = state["capsules"], layer_bits(state["layers"], "layers")
            self.capsules = None if rows is None else [Capsule(*row) for row in rows]
        self.layers = layers
