"""The core of a `SkinnedMesh`: one entity's palette and look."""

from typing import Any

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.model import Model, binding_of
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.skinning import morphed_positions, skin_dual, skin_linear, strongest
from engine_plugin.kernels.hierarchy import update_palettes
from engine_plugin.kernels.records import CharacterRow, PaletteRecord, SkeletonRecord
from engine_plugin.kernels.render.records import PART_FLOATS
from engine_plugin.kernels.runtime.memory import Buffer, one_row
from engine_plugin.kernels.runtime.slabs import Slot
from engine_plugin.tables.palette_plan import palette_plan
from engine_plugin.tables.style import plain_style, style_of

_NONE: frozenset[str] = frozenset()


class MeshInstance:
    __slots__ = ("_matrices", "hidden", "look", "model", "morphs", "palette", "part_tints", "style")

    def __init__(self, model: Model) -> None:
        plan = palette_plan(model)
        self.model = model
        self._matrices = Slot(plan.palettes)
        self.palette = PaletteRecord.of(plan=plan.record, matrices=self._matrices)
        self.style = plain_style(model)
        self.hidden = _NONE
        self.part_tints: dict[str, tuple[tuple[float, ...], bool]] = {}
        self.morphs: Buffer | None = None  # The weights that the game holds, and NaN for the others.
        self.look = self.style.look.clone()

    def hold_morphs(self, weights: Buffer | None) -> None:
        self.look.point("morphs", weights)
        self.morphs = weights

    def named(self, *parts: str) -> frozenset[str]:
        for part in parts:
            self.style.shape.find(part)
        return frozenset(parts)

    def restyle(self, **changes: Any) -> None:
        style = style_of(self.style.shape, self.style.options._replace(**changes))
        if style is not self.style:
            self.style = style
            self.repaint()

    def repaint(self) -> None:
        """Brings the record that kernels read up to date with the style, tints and hidden parts."""
        style, look = self.style, self.look
        buffer, translucent, gaps = style.parts, style.translucent, False
        if self.hidden or self.part_tints:
            buffer = Buffer.of(buffer.array, np.float32)
            parts = buffer.array.reshape(-1, PART_FLOATS)
            for name, (color, replace) in self.part_tints.items():
                for index in style.shape.parts[name]:
                    parts[index, :4] = color if replace else parts[index, :4] * color
                translucent |= color[3] < 1
                gaps |= color[3] < 1
            for name in self.hidden:
                parts[style.shape.parts[name], 3] = 0
                gaps = True
        look.style, look.translucent, look.gaps = style.number, translucent, gaps
        look.point("parts", buffer)
        look.dual = style.options.skinning == "dual_quaternion"
        look.version += 1

    def check_fits(self, rig: Rig) -> None:
        if not self.model.rig.matches(rig):
            raise ValueError(
                f"its SkinnedMesh shows {self.model!r}, but its Skeleton is of another rig, "
                f"{rig!r}. Use Skeleton(model.rig)"
            )

    def skinning_matrices(self, skeleton: SkeletonRecord | None) -> Floats:
        """(entries, 3, 4) for a skeleton that fits, from the kernel that feeds the GPU."""
        self.palette.skeleton = 0
        update_palettes(one_row(CharacterRow.of(skeleton=skeleton, palette=self.palette)))
        return self._matrices.array[:-4].reshape(-1, 3, 4).copy()

    def vertices(self, skeleton: SkeletonRecord | None, weights: Floats) -> Floats:
        """(vertices, 3) in model space, skinned on the CPU. `weights` are the pose's morph weights."""
        palette, options = self.skinning_matrices(skeleton), self.style.options
        if self.morphs is not None:
            weights = np.where(np.isnan(self.morphs.array), weights, self.morphs.array)
        skin = skin_dual if options.skinning == "dual_quaternion" else skin_linear
        parts = zip(self.model.meshes, binding_of(self.model).parts, strict=True)
        points = [
            skin(morphed_positions(m, weights), strongest(b, options.weights), palette) for m, b in parts
        ]
        return np.concatenate([np.zeros((0, 3)), *points])
