"""What an entity looks like."""

from typing import Any, Self

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.model import Model
from engine_plugin.components.component import Component
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.kernels import records
from engine_plugin.kernels.memory import address_of
from engine_plugin.kernels.slabs import Row
from engine_plugin.kernels.workers import update_palettes
from engine_plugin.tables.palette_plan import palette_plan


class SkinnedMesh(Component):
    """All parts of a model, skinned or rigid. Without a `Skeleton` they stand in the rest pose."""

    __slots__ = ("_address", "_matrices", "_model", "_plan", "_record")

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"model must be a Model, such as load_model gives, not {model!r}")
        self._model = model
        self._plan = palette_plan(model)
        self._matrices = Row(self._plan.palettes)
        self._record = records.PaletteRecord(self._plan.address, self._matrices.address)
        self._address = address_of(self._record)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(self._model)

    @property
    def model(self) -> Model:
        return self._model

    def _check_fits(self, skeleton: Skeleton) -> None:
        if not self._model.rig.matches(skeleton.rig):
            raise ValueError(
                f"its SkinnedMesh shows {self._model!r}, but its Skeleton is of another rig, "
                f"{skeleton.rig!r}. Use Skeleton(model.rig)"
            )

    def _palette(self, skeleton: Skeleton | None) -> Floats:
        """(entries, 3, 4) for the skeleton's present pose, from the kernel that feeds the GPU."""
        row = np.zeros((1, records.ACTOR_COLUMNS), dtype=np.int64)
        row[0, records.PALETTE] = self._address
        if skeleton is not None:
            self._check_fits(skeleton)
            row[0, records.SKELETON] = skeleton._address
        self._record.skeleton = 0
        update_palettes(row)
        return self._matrices.array[:-4].reshape(-1, 3, 4)
