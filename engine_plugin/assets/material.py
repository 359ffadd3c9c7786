"""How a surface looks."""

from dataclasses import dataclass, field, fields
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import float_array, frozen
from engine_plugin.assets.colors import Color, as_rgba
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.immutable import Immutable

Wrap: TypeAlias = Literal["repeat", "clamp", "mirror"]
Filter: TypeAlias = Literal["linear", "nearest"]
AlphaMode: TypeAlias = Literal["opaque", "mask", "blend"]
Outline: TypeAlias = Literal["none", "world", "screen"]


def _numbers(values: ArrayLike, count: int, what: str) -> tuple[float, ...]:
    return tuple(float_array(values, (count,), what, np.float64).tolist())


def _color(color: Color, count: int, what: str) -> tuple[float, ...]:
    """Numbers may be as bright as a file likes."""
    if isinstance(color, str):
        return as_rgba(color, what)[:count]
    return _numbers((*np.ravel(color), 1.0) if count == 4 == np.size(color) + 1 else color, count, what)


def _check_choice(value: object, choices: tuple[object, ...], what: str) -> None:
    if value not in choices:
        raise ModelError(f"{what} must be one of {choices}, not {value!r}")


class Texture(Immutable):
    """An image and the way it is sampled. UV (0, 0) is its top left corner.

    `image` is a Pillow image, or (height, width, 3 or 4) bytes. UVs are scaled, rotated and then offset, as
    glTF's KHR_texture_transform says. `encoded` is the PNG or JPEG file of the pixels, saved as it is.
    With `uv_set=1` it goes by a mesh's `second_uvs`.
    """

    def __init__(
        self,
        image: object,
        *,
        name: str = "",
        wrap: tuple[Wrap, Wrap] = ("repeat", "repeat"),
        mag_filter: Filter = "linear",
        min_filter: Filter = "linear",
        mip_filter: Filter | None = "linear",
        offset: ArrayLike = (0.0, 0.0),
        rotation: float = 0.0,
        scale: ArrayLike = (1.0, 1.0),
        encoded: bytes | None = None,
        uv_set: int = 0,
    ) -> None:
        _check_choice(uv_set, (0, 1), "uv_set")
        self.uv_set = int(uv_set)
        self.name = name
        self.pixels = self._rgba(image)  # (height, width, 4), top row first
        for mode in wrap:
            _check_choice(mode, get_args(Wrap), "wrap")
        _check_choice(mag_filter, get_args(Filter), "mag_filter")
        _check_choice(min_filter, get_args(Filter), "min_filter")
        _check_choice(mip_filter, (*get_args(Filter), None), "mip_filter")
        self.wrap = wrap[0], wrap[1]
        self.mag_filter: Filter = mag_filter
        self.min_filter: Filter = min_filter
        self.mip_filter: Filter | None = mip_filter
        self.offset = _numbers(offset, 2, "texture offset")
        (self.rotation,) = _numbers([rotation], 1, "texture rotation")
        self.scale = _numbers(scale, 2, "texture scale")
        self._encoded = encoded

    @staticmethod
    def _rgba(image: object) -> NDArray[np.uint8]:
        pixels = np.asarray(image.convert("RGBA") if hasattr(image, "convert") else image)
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
            raise ModelError("a texture must be a Pillow image, or a (height, width, 3 or 4) uint8 array")
        limits.check_limit(max(pixels.shape), limits.MAX_TEXTURE_SIZE, "pixels along a texture")
        if pixels.shape[2] == 3:
            return frozen(np.pad(pixels, ((0, 0), (0, 0), (0, 1)), constant_values=255))
        # Read-only pixels are shared, so that one image can serve several samplers.
        return frozen(pixels.copy() if pixels.flags.writeable else np.ascontiguousarray(pixels))


@dataclass(frozen=True, eq=False, kw_only=True)
class Toon:
    """The settings of an MToon material, as VRM 1.0 defines them. Colours are linear."""

    shade_color: tuple[float, ...] = (0.0, 0.0, 0.0)
    shade_texture: Texture | None = field(default=None, repr=False)
    shift: float = 0.0
    shift_texture: Texture | None = field(default=None, repr=False)
    shift_scale: float = 1.0
    sharpness: float = 0.9
    equalization: float = 0.9
    matcap_color: tuple[float, ...] = (1.0, 1.0, 1.0)
    matcap_texture: Texture | None = field(default=None, repr=False)
    rim_color: tuple[float, ...] = (0.0, 0.0, 0.0)
    rim_texture: Texture | None = field(default=None, repr=False)
    rim_lighting: float = 1.0
    rim_power: float = 5.0
    rim_lift: float = 0.0
    outline: Outline = "none"
    outline_width: float = 0.0  # In model units, or as a share of the screen's height.
    outline_texture: Texture | None = field(default=None, repr=False)
    outline_color: tuple[float, ...] = (0.0, 0.0, 0.0)
    outline_lighting: float = 1.0
    scroll_u: float = 0.0  # These three are speeds, by the second.
    scroll_v: float = 0.0
    spin: float = 0.0
    scroll_texture: Texture | None = field(default=None, repr=False)
    writes_depth: bool = False  # Even where it is blended.
    order: float = 0.0  # Among blended materials.

    def __post_init__(self) -> None:
        _check_choice(self.outline, get_args(Outline), "a Toon's outline")
        for name, default in ((one.name, one.default) for one in fields(self)):
            value, what = getattr(self, name), f"a Toon's {name}"
            if isinstance(default, tuple):
                object.__setattr__(self, name, _color(value, 3, what))
            elif isinstance(default, float):
                object.__setattr__(self, name, *_numbers([value], 1, what))
            elif default is None and not isinstance(value, Texture | None):
                raise ModelError(f"{what} must be a Texture, not {type(value).__name__}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Material:
    """Colours are linear numbers or "#rrggbb", and colour textures sRGB. A texture multiplies its colour.

    It is Blinn-Phong, unless it is given any setting from `metallic` to `transmission`, which make it glTF's
    metallic-roughness material, or a `toon`.
    """

    name: str = ""
    color: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)  # diffuse, with or without alpha
    texture: Texture | None = field(default=None, repr=False)
    specular: tuple[float, ...] = (0.0, 0.0, 0.0)
    shininess: float = 16.0  # Blinn-Phong exponent
    emissive: tuple[float, ...] = (0.0, 0.0, 0.0)
    emissive_texture: Texture | None = field(default=None, repr=False)
    normal_texture: Texture | None = field(default=None, repr=False)  # tangent space, green up
    normal_scale: float = 1.0
    alpha_mode: AlphaMode = "opaque"
    alpha_cutoff: float = 0.5  # for "mask"
    double_sided: bool = False
    unlit: bool = False
    metallic: float | None = None
    roughness: float | None = None
    metallic_roughness_texture: Texture | None = field(default=None, repr=False)  # Blue, and green.
    occlusion_texture: Texture | None = field(default=None, repr=False)  # Red.
    occlusion_strength: float = 1.0
    transmission: float = 0.0
    toon: Toon | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        what = f"material {self.name!r}"
        for name, size in ("color", 4), ("specular", 3), ("emissive", 3):
            object.__setattr__(self, name, _color(getattr(self, name), size, f"{what}: {name}"))
        for name in ("shininess", "normal_scale", "alpha_cutoff"):
            object.__setattr__(self, name, *_numbers([getattr(self, name)], 1, f"{what}: {name}"))
        _check_choice(self.alpha_mode, get_args(AlphaMode), f"{what}: alpha_mode")
        if not isinstance(self.toon, Toon | None):
            raise ModelError(f"{what}: toon must be a Toon, not {type(self.toon).__name__}")
        maps = self.metallic_roughness_texture, self.occlusion_texture
        shares = {"occlusion_strength": self.occlusion_strength, "transmission": self.transmission}
        if self.metallic is not None or self.roughness is not None or any(maps) or self.transmission:
            usual = (1.0, 1.0) if maps[0] else (0.0, 0.5)
            for name, default in zip(("metallic", "roughness"), usual, strict=True):
                shares[name] = default if getattr(self, name) is None else getattr(self, name)
        for name, share in shares.items():
            object.__setattr__(self, name, *_numbers([share], 1, f"{what}: {name}"))
            if not 0 <= share <= 1:
                raise ModelError(f"{what}: {name} must be from 0 to 1, not {share!r}")
        for texture in (self.texture, self.emissive_texture, self.normal_texture, *maps):
            if not isinstance(texture, Texture | None):
                raise ModelError(f"{what}: a texture must be a Texture, not {type(texture).__name__}")


def is_physical(material: Material) -> bool:
    return material.metallic is not None


def phong_roughness(material: Material) -> float:
    """That of a GGX lobe about as wide as its highlight."""
    return float((2 / (max(material.shininess, 0) + 2)) ** 0.25) if any(material.specular) else 1.0


def all_textures(material: Material) -> list[Texture]:
    held = (*vars(material).values(), *(vars(material.toon).values() if material.toon else ()))
    return [value for value in held if isinstance(value, Texture)]


def encoded_file(texture: Texture) -> bytes | None:
    """The PNG or JPEG file that its pixels came from, if that is known."""
    return texture._encoded
