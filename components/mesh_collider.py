"""A level to walk in."""

from typing import Any, Self

from engine_plugin.assets.model import Model
from engine_plugin.components.collider import Collider
from engine_plugin.kernels.physics.bodies import ColliderRecord
from engine_plugin.tables.collision_mesh import collision_mesh


class MeshCollider(Collider):
    """A model's triangles at rest, solid from both sides. They follow the entity's Transform.

    By default the model is that of the entity's `SkinnedMesh`. See `install_gameplay`.
    """

    __slots__ = ("_model",)

    def __init__(self, model: Model | None = None, *, layers: int = 1) -> None:
        if not isinstance(model, Model | None):
            raise TypeError(f"model must be a Model, such as load_model gives, or None, not {model!r:.80}")
        self._model, self._core = model, ColliderRecord()
        self.layers = layers
        if model is not None:
            collision_mesh(model)

    def __repr__(self) -> str:
        return f"MeshCollider({'' if self._model is None else repr(self._model)})"

    def _copy(self, memo: dict[Any, Any]) -> Self:
        return type(self)(self._model, layers=self.layers)

    def _arguments(self) -> dict[str, Any]:
        return {"model": self._model}

    def _take_core(self, other: Self) -> None:
        self._core, self._model = other._core, other._model

    @property
    def model(self) -> Model | None:
        """The one that it was given."""
        return self._model
