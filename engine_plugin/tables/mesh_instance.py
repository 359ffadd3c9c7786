"""The core of a `SkinnedMesh`: one entity's palette and look."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from engine_plugin.anatomy.outfit import part_names
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.model import Model, binding_of
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.assets.skinning import morphed_positions, skin_dual, skin_linear, strongest
from engine_plugin.kernels.hierarchy import update_palettes
from engine_plugin.kernels.records import CharacterRow, PaletteRecord, SkeletonRecord
from engine_plugin.kernels.render.records import PART_FLOATS
from engine_plugin.kernels.runtime.memory import Buffer, one_row
from engine_plugin.kernels.runtime.slabs import Slot
from engine_plugin.tables.palette_plan import palette_plan
from engine_plugin.tables.style import plain_style, style_of

_NONE: frozenset[str] = frozenset()
_BARE: Mapping[str, "Worn"] = MappingProxyType({})
_SHARED_LOOK = "red", "green", "blue", "alpha", "invisible", "shadowless"


class Worn(NamedTuple):
    piece: "MeshInstance"  # Of a model of its own, so that all who wear it are drawn together.
    replaces: frozenset[str]  # The wearer's own parts, which come back when it is taken off.
    source: tuple[Model, str, Joint | None]  # The model and part that it was made from, and its joint.


class MeshInstance:
    __slots__ = (
        *("_matrices", "hidden", "look", "model", "morphs", "on_change"),
        *("palette", "part_tints", "removed", "style", "worn"),
    )

    def __init__(self, model: Model) -> None:
        plan = palette_plan(model)
        self.model = model
        self._matrices = Slot(plan.palettes)
        self.palette = PaletteRecord.of(plan=plan.record, matrices=self._matrices)
        self.style = plain_style(model)
        self.hidden = self.style.shape.hidden
        self.part_tints: dict[str, tuple[tuple[float, ...], bool]] = {}
        self.morphs: Buffer | None = None  # The weights that the game holds, and NaN for the others.
        self.look = self.style.look.clone()
        self.worn, self.removed = _BARE, _NONE  # The parts of other models, and its own that are off.
        self.on_change: Callable[[], None] | None = None  # It is called when `worn` changes.
        if self.hidden:
            self.repaint()

    def with_pieces(self) -> list["MeshInstance"]:
        return [self, *(one.piece for one in self.worn.values())]

    @property
    def parts(self) -> tuple[str, ...]:
        return *(name for name in self.style.shape.parts if name not in self.removed), *self.worn

    def dress(self, worn: Mapping[str, Worn], removed: frozenset[str]) -> None:
        """What was set for a worn part goes with it."""
        self.worn, self.removed = worn, removed
        known = {*self.style.shape.parts, *worn}
        self.hidden &= known
        self.part_tints = {name: tint for name, tint in self.part_tints.items() if name in known}
        self.restyle(materials=frozenset(one for one in self.style.options.materials if one[0] in known))
        self.repaint()
        if self.on_change:
            self.on_change()

    def hold_morphs(self, weights: Buffer | None) -> None:
        for instance in self.with_pieces():
            instance.look.point("morphs", weights)
            instance.morphs = weights

    def named(self, *parts: str) -> frozenset[str]:
        return frozenset(part_names(parts, [*self.style.shape.parts, *self.worn]))

    def touch(self) -> None:
        """Call it after a change to `look`, which worn parts share."""
        self.look.version += 1
        for piece, *_ in self.worn.values():
            for field in _SHARED_LOOK:
                setattr(piece.look, field, getattr(self.look, field))
            piece.look.version += 1

    def restyle(self, **changes: Any) -> None:
        style = style_of(self.style.shape, self.style.options._replace(**changes))
        if style is not self.style:
            self.style = style
            self.repaint()

    def repaint(self) -> None:
        """Brings the record that kernels read up to date with the style, tints and hidden parts."""
        style, look = self.style, self.look
        buffer, translucent, gaps = style.parts, style.translucent, False
        if self.hidden or self.part_tints or self.removed:
            buffer = Buffer.of(buffer.array, np.float32)
            parts = buffer.array.reshape(-1, PART_FLOATS)
            for name, (color, replace) in self.part_tints.items():
                for index in style.shape.parts.get(name, ()):
                    parts[index, :4] = color if replace else parts[index, :4] * color
                translucent |= color[3] < 1
                gaps |= color[3] < 1
            for name in (self.hidden | self.removed) - self.worn.keys():
                parts[style.shape.parts[name], 3] = 0
                gaps = True
        look.style, look.translucent, look.gaps = style.number, translucent, gaps
        look.point("parts", buffer)
        look.dual = style.options.skinning == "dual_quaternion"
        for name, (piece, *_) in self.worn.items():
            piece._follow(self, name)
        self.touch()

    def _follow(self, wearer: "MeshInstance", name: str) -> None:
        options, needed = wearer.style.options, plain_style(self.model).options.weights
        is_lowered = options.weights < plain_style(wearer.model).options.weights
        options = options._replace(
            weights=min(options.weights, needed) if is_lowered else needed,
            materials=frozenset(one for one in options.materials if one[0] == name),
        )
        self.style, self.hidden = style_of(self.style.shape, options), wearer.hidden & {name}
        self.part_tints = {name: wearer.part_tints[name]} if name in wearer.part_tints else {}
        self.hold_morphs(wearer.morphs)
        self.repaint()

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
            skin(morphed_positions(mesh, weights), strongest(binding, options.weights), palette)
            for mesh, binding in parts
            if mesh.name not in self.removed
        ]
        points += [piece.vertices(skeleton, weights) for piece, *_ in self.worn.values()]
        return np.concatenate([np.zeros((0, 3)), *points])
