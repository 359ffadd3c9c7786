"""What an entity looks like."""

from collections.abc import Iterable
from typing import Any, Self, get_args

import numpy as np

from engine_plugin.anatomy.outfit import chosen_parts, piece_for, warn_of
from engine_plugin.assets.arrays import Floats, finite
from engine_plugin.assets.colors import Color, as_rgba
from engine_plugin.assets.material import Material, Texture, is_physical
from engine_plugin.assets.model import Model
from engine_plugin.assets.rig import Joint, morph_indices
from engine_plugin.assets.shader import Shader
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.ecs.component import Component, core_of
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.saved import check_keys
from engine_plugin.kernels.records import SkeletonRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.tables.mesh_instance import MeshInstance, Worn
from engine_plugin.tables.shown_material import Lighting
from engine_plugin.tables.style import WEIGHT_COUNTS, Skinning

_SAVED = ("tint", "visible", "cast_shadows", "weights_per_vertex", "skinning", "lighting")


def _chosen(value: Any, choices: tuple[Any, ...], what: str) -> Any:
    if value not in choices:
        raise ValueError(f"{what} must be one of {choices}, not {value!r}")
    return choices[choices.index(value)]


def _instance(value: Any, kind: type, what: str) -> Any:
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"{what} must be a {kind.__name__} or None, not {value!r}")
    return value


class SkinnedMesh(Component[MeshInstance]):
    """All parts of a model, skinned or rigid, and this entity's look. Without a `Skeleton` it is scenery.

    Every writable property can also be given here: `SkinnedMesh(model, tint="#ff8080", lighting="unlit")`.
    """

    __slots__ = ()

    def __init__(self, model: Model, **look: Any) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"model must be a Model, such as load_model gives, not {model!r}")
        self._core = MeshInstance(model)
        for name, value in look.items():
            if name not in (*_SAVED, "texture", "shader"):
                raise TypeError(f"SkinnedMesh takes texture, shader, {', '.join(_SAVED)}, but not {name!r}")
            setattr(self, name, value)

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = type(self)(self._core.model)
        twin._core.dress(_copies(self._core), self._core.removed)
        twin._core.restyle(**self._core.style.options._asdict())
        twin.set_state(self.get_state())
        return twin

    def _arguments(self) -> dict[str, Any]:
        return {"model": self.model}

    def _settings(self) -> dict[str, Any]:
        core = self._core
        return {
            "texture": self.texture,
            "shader": self.shader,
            "materials": dict(core.style.options.materials),
            "worn": {name: [*one.source, sorted(one.replaces)] for name, one in core.worn.items()},
        }

    @locked
    def _apply_settings(self, settings: dict[str, Any]) -> None:
        core, worn = self._core, {}
        for name, (other, part, joint, replaces) in settings["worn"].items():
            piece = piece_for(core.model.rig, other, chosen_parts(other, [part])[0], name, joint)
            worn[name] = Worn(MeshInstance(piece.model), frozenset(replaces), (other, part, joint))
        core.dress(worn, core.removed)
        core.restyle(materials=frozenset())
        self.texture, self.shader = settings["texture"], settings["shader"]
        for part, material in settings["materials"].items():
            self.set_material(part, material)

    @property
    def model(self) -> Model:
        return self._core.model

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of the parts, in the model's order, and then of those that it wears."""
        return self._core.parts

    @property
    def hidden(self) -> frozenset[str]:
        """The names of the hidden parts."""
        return self._core.hidden

    @property
    def culled(self) -> bool:
        """Whether the latest draw left the entity out, as out of view or invisible."""
        return self._core.palette.culled

    @property
    def visible(self) -> bool:
        return not self._core.look.invisible

    @visible.setter
    def visible(self, visible: bool) -> None:
        self._core.look.invisible = not visible
        self._core.touch()

    @property
    def cast_shadows(self) -> bool:
        return not self._core.look.shadowless

    @cast_shadows.setter
    def cast_shadows(self, cast: bool) -> None:
        self._core.look.shadowless = not cast
        self._core.touch()

    @property
    def tint(self) -> tuple[float, ...]:
        """Linear RGBA that multiplies the colour of every part. An alpha below 1 fades the entity."""
        return self._core.look.red, self._core.look.green, self._core.look.blue, self._core.look.alpha

    @tint.setter
    def tint(self, color: Color) -> None:
        look = self._core.look
        look.red, look.green, look.blue, look.alpha = as_rgba(color, "tint")
        self._core.touch()

    @property
    def texture(self) -> Texture | None:
        """Replaces the colour texture of every part that `set_material` has not changed."""
        return self._core.style.options.texture

    @texture.setter
    @locked
    def texture(self, texture: Texture | None) -> None:
        self._core.restyle(texture=_instance(texture, Texture, "texture"))

    @property
    def shader(self) -> Shader | None:
        return self._core.style.options.shader

    @shader.setter
    @locked
    def shader(self, shader: Shader | None) -> None:
        self._core.restyle(shader=_instance(shader, Shader, "shader"))

    @property
    def lighting(self) -> Lighting:
        """With "auto" each material is shaded as what it is. That reads as "pixel" if all are Blinn-Phong."""
        style = self._core.style
        is_plain = not any(material.toon or is_physical(material) for material in style.materials)
        return "pixel" if style.options.lighting == "auto" and is_plain else style.options.lighting

    @lighting.setter
    @locked
    def lighting(self, lighting: Lighting) -> None:
        self._core.restyle(lighting=_chosen(lighting, get_args(Lighting), "lighting"))

    @property
    def skinning(self) -> Skinning:
        """With "dual_quaternion", a twisted limb keeps its volume."""
        return self._core.style.options.skinning

    @skinning.setter
    @locked
    def skinning(self, skinning: Skinning) -> None:
        self._core.restyle(skinning=_chosen(skinning, get_args(Skinning), "skinning"))

    @property
    def weights_per_vertex(self) -> int:
        """1, 2, 4 or 8: how many of a vertex's strongest weights count. At first, what the model needs."""
        return self._core.style.options.weights

    @weights_per_vertex.setter
    @locked
    def weights_per_vertex(self, count: int) -> None:
        self._core.restyle(weights=_chosen(count, WEIGHT_COUNTS, "weights_per_vertex"))

    @locked
    def hide(self, *parts: str) -> None:
        self._core.hidden |= self._core.named(*parts)
        self._core.repaint()

    @locked
    def show(self, *parts: str) -> None:
        self._core.hidden -= self._core.named(*parts)
        self._core.repaint()

    @locked
    def wear(
        self, other: Model, *parts: str, replace: str | Iterable[str] = (), joint: Joint | None = None
    ) -> None:
        """Puts on parts of another model as `Model.with_parts` does, while the animation goes on.

        It adds nothing to the rig: a joint that only the part has rides on the nearest. Parts of the entity's
        own model are put back on.
        """
        core = self._core
        chosen, replaced = (
            chosen_parts(other, parts),
            core.named(*([replace] if isinstance(replace, str) else replace)),
        )
        worn, removed = _without(core, replaced)
        if other is core.model and joint is None:
            core.dress(worn, removed.difference(chosen))
            return
        # A part takes over what those that it replaces had replaced.
        covered = (
            replaced.union(*(core.worn[name].replaces for name in replaced & core.worn.keys()))
            - core.worn.keys()
        )
        for part in chosen:
            name = f"{other.name}.{part}" if part in core.style.shape.parts else part
            piece = piece_for(core.model.rig, other, part, name, joint)
            warn_of(core.model, piece.notes)
            replaces = covered | (worn[name].replaces if name in worn else covered)
            worn[name] = Worn(MeshInstance(piece.model), replaces, (other, part, joint))
        core.dress(worn, removed | covered)

    @locked
    def take_off(self, *parts: str) -> None:
        """Takes off parts that it wears, or its own. Own parts that those had replaced come back."""
        self._core.dress(*_without(self._core, self._core.named(*parts)))

    @locked
    def tint_part(self, part: str, color: Color | None, *, replace: bool = False) -> None:
        """Multiplies one part's colour, or with `replace` stands in for its material's. None undoes it."""
        self._core.named(part)
        if color is None:
            self._core.part_tints.pop(part, None)
        else:
            self._core.part_tints[part] = as_rgba(color, "color"), bool(replace)
        self._core.repaint()

    @locked
    def set_material(self, part: str, material: Material | None) -> None:
        """Gives one part another material, or with None its own again."""
        self._core.named(part)
        materials = {name: kept for name, kept in self._core.style.options.materials if name != part}
        if material is not None:
            materials[part] = _instance(material, Material, "material")
        self._core.restyle(materials=frozenset(materials.items()))

    @locked
    def set_morph(self, morph: str | int, weight: float | None) -> None:
        """Holds a morph target at a weight, whatever clips say. None gives it back to them."""
        indices = morph_indices(self._core.model.rig, morph)
        value = np.nan if weight is None else finite(weight, "weight", -1e6, 1e6)
        if self._core.morphs is None:
            self._core.hold_morphs(Buffer.of(np.full(len(self._core.model.rig.morphs), np.nan), np.float32))
        assert self._core.morphs is not None
        self._core.morphs.array[indices] = value
        self._core.touch()

    @locked
    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. It has no assets: textures, materials, shaders or worn parts."""
        weights = [] if self._core.morphs is None else self._core.morphs.array.tolist()
        return {name: getattr(self, name) for name in _SAVED} | {
            "tint": list(self.tint),
            "lighting": self._core.style.options.lighting,
            "hidden": sorted(self._core.hidden),
            "taken_off": sorted(self._core.removed),
            "part_tints": [
                [part, list(color), replace] for part, (color, replace) in self._core.part_tints.items()
            ],
            "morphs": [[index, weight] for index, weight in enumerate(weights) if not np.isnan(weight)],
        }

    @locked
    def set_state(self, state: dict[str, Any]) -> None:
        """Takes what `get_state` gave. If that does not fit the model, nothing changes."""
        check_keys(state, [*_SAVED, "hidden", "part_tints", "morphs"], "SkinnedMesh", added=["taken_off"])
        new = SkinnedMesh(self._core.model, **{name: state[name] for name in _SAVED})
        hidden, part_tints, morphs = state["hidden"], state["part_tints"], state["morphs"]
        new.take_off(*state.get("taken_off", ()))
        new._core.dress(_copies(self._core), new._core.removed)
        new.hide(*hidden)
        for part, color, replace in part_tints:
            new.tint_part(part, color, replace=replace)
        for index, weight in morphs:
            new.set_morph(index, weight)
        self._core.hidden, self._core.part_tints = new._core.hidden, new._core.part_tints
        self._core.removed = new._core.removed
        self._core.hold_morphs(new._core.morphs)
        for name in _SAVED:
            setattr(self, name, state[name])
        self._core.repaint()


def _copies(core: MeshInstance) -> dict[str, Worn]:
    return {name: one._replace(piece=MeshInstance(one.piece.model)) for name, one in core.worn.items()}


def _without(core: MeshInstance, parts: frozenset[str]) -> tuple[dict[str, Worn], frozenset[str]]:
    """What it would wear without these parts, and which of its own would then be off."""
    worn = {name: one for name, one in core.worn.items() if name not in parts}
    back = {own for name in parts & core.worn.keys() for own in core.worn[name].replaces}
    back.difference_update(*(one.replaces for one in worn.values()))
    return worn, (core.removed - back) | (parts - core.worn.keys())


@locked
def model_vertices(mesh: SkinnedMesh, skeleton: Skeleton | None) -> Floats:
    """(vertices, 3) in model space, skinned on the CPU."""
    pose = skeleton.pose if skeleton else mesh.model.rig.rest_pose
    return mesh._core.vertices(fitting_record(mesh, skeleton), pose.morph_weights)


def fitting_record(mesh: SkinnedMesh, skeleton: Skeleton | None) -> SkeletonRecord | None:
    """The skeleton as kernels take it, or an error if it is not of the mesh's rig."""
    if skeleton is None:
        return None
    mesh._core.check_fits(skeleton.rig)
    return core_of(skeleton).record
