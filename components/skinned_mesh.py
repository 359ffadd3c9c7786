"""What an entity looks like."""

from typing import Any, Self, get_args

import numpy as np

from engine_plugin.assets.arrays import Floats, finite
from engine_plugin.assets.colors import Color, as_rgba
from engine_plugin.assets.material import Material, Texture
from engine_plugin.assets.model import Model, binding_of
from engine_plugin.assets.rig import morph_indices
from engine_plugin.assets.shader import Shader
from engine_plugin.assets.skinning import morphed_positions, skin_dual, skin_linear, strongest
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.ecs.component import Component
from engine_plugin.kernels import records
from engine_plugin.kernels.render.records import PART_FLOATS, LookRecord
from engine_plugin.kernels.runtime.memory import Buffer, address_of
from engine_plugin.kernels.runtime.slabs import Row
from engine_plugin.kernels.runtime.workers import update_palettes
from engine_plugin.tables.palette_plan import palette_plan
from engine_plugin.tables.style import WEIGHT_COUNTS, Lighting, Skinning, plain_style, style_of

_SAVED = ("tint", "visible", "cast_shadows", "weights_per_vertex", "skinning", "lighting")


def _chosen(value: Any, choices: tuple[Any, ...], what: str) -> Any:
    if value not in choices:
        raise ValueError(f"{what} must be one of {choices}, not {value!r}")
    return choices[choices.index(value)]


def _instance(value: Any, kind: type, what: str) -> Any:
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"{what} must be a {kind.__name__} or None, not {value!r}")
    return value


class SkinnedMesh(Component):
    """All parts of a model, skinned or rigid, and this entity's look. Without a `Skeleton` it is scenery.

    Every writable property can also be given here: `SkinnedMesh(model, tint="#ff8080", lighting="unlit")`.
    """

    __slots__ = (
        *("_address", "_matrices", "_model", "_plan", "_record"),
        *("_hidden", "_look", "_morphs", "_part_tints", "_parts", "_style"),
    )

    def __init__(self, model: Model, **look: Any) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"model must be a Model, such as load_model gives, not {model!r}")
        self._model = model
        self._plan = palette_plan(model)
        self._matrices = Row(self._plan.palettes)
        self._record = records.PaletteRecord(self._plan.address, self._matrices.address)
        self._address = address_of(self._record)
        self._style = style = plain_style(model)
        self._parts = style.parts
        self._hidden: frozenset[str] = frozenset()
        self._part_tints: dict[str, tuple[tuple[float, ...], bool]] = {}
        self._morphs: Buffer | None = None
        self._look = LookRecord(
            style.shape.address, style.number, style.parts.address, style.translucent, False, 1, 1, 1, 1
        )
        for name, value in look.items():
            if name not in (*_SAVED, "texture", "shader"):
                raise TypeError(f"SkinnedMesh takes texture, shader, {', '.join(_SAVED)}, but not {name!r}")
            setattr(self, name, value)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = type(self)(self._model)
        twin._restyle(**self._style.options._asdict())
        twin.set_state(self.get_state())
        return twin

    @property
    def model(self) -> Model:
        return self._model

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of the parts, in the model's order."""
        return tuple(self._style.shape.parts)

    @property
    def hidden(self) -> frozenset[str]:
        """The names of the hidden parts."""
        return self._hidden

    @property
    def culled(self) -> bool:
        """Whether the latest draw left the entity out, as out of view or invisible."""
        return self._record.culled

    @property
    def visible(self) -> bool:
        return not self._look.invisible

    @visible.setter
    def visible(self, visible: bool) -> None:
        self._look.invisible = not visible

    @property
    def cast_shadows(self) -> bool:
        return not self._look.shadowless

    @cast_shadows.setter
    def cast_shadows(self, cast: bool) -> None:
        self._look.shadowless = not cast

    @property
    def tint(self) -> tuple[float, ...]:
        """Linear RGBA that multiplies the colour of every part. An alpha below 1 fades the entity."""
        return self._look.red, self._look.green, self._look.blue, self._look.alpha

    @tint.setter
    def tint(self, color: Color) -> None:
        look = self._look
        look.red, look.green, look.blue, look.alpha = as_rgba(color, "tint")
        look.version += 1

    @property
    def texture(self) -> Texture | None:
        """Replaces the colour texture of every part that `set_material` has not changed."""
        return self._style.options.texture

    @texture.setter
    def texture(self, texture: Texture | None) -> None:
        self._restyle(texture=_instance(texture, Texture, "texture"))

    @property
    def shader(self) -> Shader | None:
        return self._style.options.shader

    @shader.setter
    def shader(self, shader: Shader | None) -> None:
        self._restyle(shader=_instance(shader, Shader, "shader"))

    @property
    def lighting(self) -> Lighting:
        return self._style.options.lighting

    @lighting.setter
    def lighting(self, lighting: Lighting) -> None:
        self._restyle(lighting=_chosen(lighting, get_args(Lighting), "lighting"))

    @property
    def skinning(self) -> Skinning:
        """With "dual_quaternion", a twisted limb keeps its volume."""
        return self._style.options.skinning

    @skinning.setter
    def skinning(self, skinning: Skinning) -> None:
        self._restyle(skinning=_chosen(skinning, get_args(Skinning), "skinning"))

    @property
    def weights_per_vertex(self) -> int:
        """1, 2, 4 or 8: how many of a vertex's strongest weights count. At first, what the model needs."""
        return self._style.options.weights

    @weights_per_vertex.setter
    def weights_per_vertex(self, count: int) -> None:
        self._restyle(weights=_chosen(count, WEIGHT_COUNTS, "weights_per_vertex"))

    def hide(self, *parts: str) -> None:
        self._hidden |= self._named(*parts)
        self._repaint()

    def show(self, *parts: str) -> None:
        self._hidden -= self._named(*parts)
        self._repaint()

    def tint_part(self, part: str, color: Color | None, *, replace: bool = False) -> None:
        """Multiplies one part's colour, or with `replace` stands in for its material's. None undoes it."""
        self._named(part)
        if color is None:
            self._part_tints.pop(part, None)
        else:
            self._part_tints[part] = as_rgba(color, "color"), bool(replace)
        self._repaint()

    def set_material(self, part: str, material: Material | None) -> None:
        """Gives one part another material, or with None its own again."""
        self._named(part)
        materials = {name: kept for name, kept in self._style.options.materials if name != part}
        if material is not None:
            materials[part] = _instance(material, Material, "material")
        self._restyle(materials=frozenset(materials.items()))

    def set_morph(self, morph: str | int, weight: float | None) -> None:
        """Holds a morph target at a weight, whatever clips say. None gives it back to them."""
        indices = morph_indices(self._model.rig, morph)
        value = np.nan if weight is None else finite(weight, "weight", -1e6, 1e6)
        if self._morphs is None:
            self._morphs = Buffer.of(np.full(len(self._model.rig.morphs), np.nan), np.float32)
            self._look.morphs = self._morphs.address
        self._morphs.array[indices] = value
        self._look.version += 1

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. Textures, materials and shaders are assets, and are not in it."""
        weights = [] if self._morphs is None else self._morphs.array.tolist()
        return {name: getattr(self, name) for name in _SAVED} | {
            "tint": list(self.tint),
            "hidden": sorted(self._hidden),
            "part_tints": [
                [part, list(color), replace] for part, (color, replace) in self._part_tints.items()
            ],
            "morphs": [[index, weight] for index, weight in enumerate(weights) if not np.isnan(weight)],
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Takes what `get_state` gave. If that does not fit the model, nothing changes."""
        try:
            new = SkinnedMesh(self._model, **{name: state[name] for name in _SAVED})
            hidden, part_tints, morphs = state["hidden"], state["part_tints"], state["morphs"]
        except KeyError as error:
            raise ValueError(f"state is not from SkinnedMesh.get_state: it lacks {error}") from None
        new.hide(*hidden)
        for part, color, replace in part_tints:
            new.tint_part(part, color, replace=replace)
        for index, weight in morphs:
            new.set_morph(index, weight)
        self._hidden, self._part_tints, self._morphs = new._hidden, new._part_tints, new._morphs
        self._look.morphs = new._look.morphs
        for name in _SAVED:
            setattr(self, name, getattr(new, name))
        self._repaint()

    def _named(self, *parts: str) -> frozenset[str]:
        for part in parts:
            self._style.shape.find(part)
        return frozenset(parts)

    def _restyle(self, **changes: Any) -> None:
        style = style_of(self._style.shape, self._style.options._replace(**changes))
        if style is not self._style:
            self._style = style
            self._repaint()

    def _repaint(self) -> None:
        """Brings the record that kernels read up to date with the style, tints and hidden parts."""
        style, look = self._style, self._look
        buffer, translucent, gaps = style.parts, style.translucent, False
        if self._hidden or self._part_tints:
            buffer = Buffer.of(buffer.array, np.float32)
            parts = buffer.array.reshape(-1, PART_FLOATS)
            for name, (color, replace) in self._part_tints.items():
                for index in style.shape.parts[name]:
                    parts[index, :4] = color if replace else parts[index, :4] * color
                translucent |= color[3] < 1
                gaps |= color[3] < 1
            for name in self._hidden:
                parts[style.shape.parts[name], 3] = 0
                gaps = True
        look.style, look.parts, look.translucent, look.gaps = style.number, buffer.address, translucent, gaps
        look.dual = style.options.skinning == "dual_quaternion"
        look.version += 1
        self._parts = buffer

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

    def _vertices(self, skeleton: Skeleton | None) -> Floats:
        """(vertices, 3) in model space, skinned on the CPU."""
        palette, options = self._palette(skeleton), self._style.options
        weights = (skeleton.pose if skeleton else self._model.rig.rest_pose).morph_weights
        if self._morphs is not None:
            weights = np.where(np.isnan(self._morphs.array), weights, self._morphs.array)
        skin = skin_dual if options.skinning == "dual_quaternion" else skin_linear
        parts = zip(self._model.meshes, binding_of(self._model).parts, strict=True)
        points = [
            skin(morphed_positions(m, weights), strongest(b, options.weights), palette) for m, b in parts
        ]
        return np.concatenate([np.zeros((0, 3)), *points])
