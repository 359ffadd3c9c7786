"""glTF's materials. Each also gets a Blinn-Phong highlight, for the lighting modes that need one."""

from typing import Any

import numpy as np

from engine_plugin.assets.arrays import finite, frozen
from engine_plugin.assets.errors import LimitError
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.material import AlphaMode, Filter, Material, Texture, Toon, Wrap, encoded_file
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.gltf.baked import is_baked, ours
from engine_plugin.formats.gltf.document import Document, Json, extension, name_of
from engine_plugin.formats.gltf.mtoon import MTOON, read_toon, upgraded_toon
from engine_plugin.formats.images import decode_texture, warn_of_texture
from engine_plugin.formats.source import UnreadableError

WRAPS: dict[int, Wrap] = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
FILTERS: dict[int, tuple[Filter, Filter | None]] = {  # within a mipmap level, and between levels
    9728: ("nearest", None),
    9729: ("linear", None),
    9984: ("nearest", "nearest"),
    9985: ("linear", "nearest"),
    9986: ("nearest", "linear"),
    9987: ("linear", "linear"),
}
_ALPHA_MODES: dict[str, AlphaMode] = {"MASK": "mask", "BLEND": "blend"}
_GLOSSY = "KHR_materials_pbrSpecularGlossiness"
_DIELECTRIC = 0.04  # the share of light that a non-metal reflects


def highlight(roughness: float, reflectance: object) -> tuple[tuple[float, ...], float]:
    """The specular colour and the exponent of a Blinn-Phong lobe about as wide and bright as a GGX one."""
    shininess = float(np.clip(2 / max(roughness, 0.01) ** 4 - 2, 1, 512))
    peak = np.asarray(reflectance, dtype=np.float64) * (shininess + 2) / 8
    return tuple(np.clip(np.broadcast_to(peak, 3), 0, 1).tolist()), shininess


class Materials:
    """Reads each material and image once, and only if a mesh uses it."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._materials: dict[int, tuple[Material, list[int]]] = {}
        self._images: dict[int, Texture | UnreadableError] = {}
        self._textures: dict[str, Texture] = {}

    def get(self, index: int) -> tuple[Material, list[int]]:
        """A material, and the file's sets of UVs that are its first and its second."""
        if index not in self._materials:
            self._materials[index] = self._read(self._document.item("materials", index), index)
        return self._materials[index]

    def _read(self, item: Json, index: int) -> tuple[Material, list[int]]:
        if glossy := extension(item, _GLOSSY):
            color, base = glossy.get("diffuseFactor", (1, 1, 1, 1)), glossy.get("diffuseTexture")
            roughness, reflectance = 1 - glossy.get("glossinessFactor", 1), glossy.get("specularFactor", 1)
            is_mapped = "specularGlossinessTexture" in glossy
        else:
            metal = item.get("pbrMetallicRoughness") or {}
            color, base = metal.get("baseColorFactor", (1, 1, 1, 1)), metal.get("baseColorTexture")
            roughness, metallic = metal.get("roughnessFactor", 1), metal.get("metallicFactor", 1)
            # The full colour stays as diffuse, since there are no surroundings for a metal to mirror.
            reflectance = _DIELECTRIC + metallic * (1 - roughness) * np.asarray(color[:3], dtype=np.float64)
            is_mapped = "metallicRoughnessTexture" in metal
        if is_mapped:  # The factors only scale a texture, which Blinn-Phong does not read.
            roughness, reflectance = 0.6, _DIELECTRIC
        specular, shininess = highlight(roughness, reflectance)
        specular, shininess = ours(item).get("specular", specular), ours(item).get("shininess", shininess)

        slots = [base, item.get("emissiveTexture"), item.get("normalTexture")]
        sets = [0, 1] if is_baked(self._document) else []
        texture, emissive_texture, normal_texture = (self._texture(slot, sets) for slot in slots)
        strength = extension(item, "KHR_materials_emissive_strength").get("emissiveStrength", 1)
        if slots[1] and emissive_texture is None:
            strength = 0  # without its mask, the whole surface would glow
        material = Material(
            name=name_of(item),
            color=color,
            texture=texture,
            specular=specular,
            shininess=shininess,
            emissive=tuple(float(value) * strength for value in item.get("emissiveFactor", (0, 0, 0))),
            emissive_texture=emissive_texture,
            normal_texture=normal_texture,
            normal_scale=(slots[2] or {}).get("scale", 1),
            alpha_mode=_ALPHA_MODES.get(item.get("alphaMode", ""), "opaque"),
            alpha_cutoff=item.get("alphaCutoff", 0.5),
            double_sided=bool(item.get("doubleSided")),
            unlit="KHR_materials_unlit" in (item.get("extensions") or {}),
            **self._physical(item, sets),
            toon=self._toon(item, index, base, sets),
        )
        return material, sets or [0]

    def _physical(self, item: Json, sets: list[int]) -> dict[str, Any]:
        if "specular" in ours(item) and not ours(item).get("physical"):  # We saved it as Blinn-Phong.
            return {}
        if glossy := extension(item, _GLOSSY):
            gloss = self._texture(glossy.get("specularGlossinessTexture"), sets)
            if (
                not gloss
                and max(glossy.get("specularFactor", (1,))) > 0.25
                and "specularGlossinessTexture" not in glossy
            ):
                return {}  # A strong highlight of its own colour is nearer to Blinn-Phong.
            factor = _share(glossy.get("glossinessFactor", 1))
            metallic, roughness, mapped = (
                0.0,
                1.0 if gloss else 1 - factor,
                gloss and _roughness_map(gloss, factor),
            )
        else:
            metal = item.get("pbrMetallicRoughness") or {}
            metallic, roughness = (
                _share(metal.get(f"{name}Factor", 1)) for name in ("metallic", "roughness")
            )
            mapped = self._texture(metal.get("metallicRoughnessTexture"), sets)
            if (
                not mapped and "metallicRoughnessTexture" in metal
            ):  # Its factors alone would make all of it metal.
                metallic, roughness = 0.0, 0.6
        clear = extension(item, "KHR_materials_transmission")
        if "transmissionTexture" in clear:
            self._document.source.warn(f"material {name_of(item)!r}: its transmission map was left out")
        return {
            "metallic": metallic,
            "roughness": roughness,
            "metallic_roughness_texture": mapped,
            "occlusion_texture": self._texture(item.get("occlusionTexture"), sets),
            "occlusion_strength": _share((item.get("occlusionTexture") or {}).get("strength", 1)),
            "transmission": _share(clear.get("transmissionFactor", 0)),
        }

    def _toon(self, item: Json, index: int, base: Json | None, sets: list[int]) -> Toon | None:
        with optional_part(self._document.source, f"the MToon of material {name_of(item)!r}"):
            toon, vrm = extension(item, MTOON), (self._document.json.get("extensions") or {}).get("VRM")
            old = (vrm.get("materialProperties") or [])[index : index + 1] if isinstance(vrm, dict) else []
            if not toon and old and old[0].get("shader") == "VRM/MToon":
                toon = upgraded_toon(old[0], base)
            if toon:
                return read_toon(toon, lambda slot: self._texture(slot, sets))
        return None

    def _texture(self, slot: Json | None, sets: list[int]) -> Texture | None:
        with optional_part(self._document.source, "a texture"):
            return self._read_texture(slot, sets) if slot else None
        return None

    def _read_texture(self, slot: Json, sets: list[int]) -> Texture | None:
        """It adds its set of UVs to `sets`, if that is new and there is room."""
        document = self._document
        item = document.item("textures", slot["index"])
        sets[:] = list(dict.fromkeys([*sets, _uv_set(slot)]))[:2]
        if _uv_set(slot) not in sets:
            document.source.warn("a texture that needs a third set of UVs was left out")
            return None
        image = self._best_image(item)
        if image is None:
            return None
        transform = extension(slot, "KHR_texture_transform")
        key = repr((id(image), item.get("sampler"), transform, sets.index(_uv_set(slot))))
        if key not in self._textures:
            sampler = document.item("samplers", item["sampler"]) if "sampler" in item else {}
            min_filter, mip_filter = FILTERS.get(sampler.get("minFilter", 0), ("linear", "linear"))
            self._textures[key] = Texture(
                image.pixels,
                name=image.name,
                wrap=(
                    WRAPS.get(sampler.get("wrapS", 0), "repeat"),
                    WRAPS.get(sampler.get("wrapT", 0), "repeat"),
                ),
                mag_filter=FILTERS.get(sampler.get("magFilter", 0), ("linear", None))[0],
                min_filter=min_filter,
                mip_filter=mip_filter,
                offset=transform.get("offset", (0, 0)),
                rotation=transform.get("rotation", 0),
                scale=transform.get("scale", (1, 1)),
                encoded=encoded_file(image),
                uv_set=sets.index(_uv_set(slot)),
            )
        return self._textures[key]

    def _best_image(self, texture: Json) -> Texture | None:
        """The plain image, or else the first one among the extensions' that can be read."""
        image: Texture | UnreadableError = UnreadableError("it names no image")
        for option in (texture, *(texture.get("extensions") or {}).values()):
            if "source" in option and isinstance(image := self._image(option["source"]), Texture):
                return image
        assert isinstance(image, UnreadableError)
        warn_of_texture(self._document.source, image)
        return None

    def _image(self, index: int) -> Texture | UnreadableError:
        if index not in self._images:
            document = self._document
            name = f"image_{index}"
            try:
                item = document.item("images", index)
                uri = item.get("uri")
                name = name_of(item) or (uri if uri and not uri.startswith("data:") else name)
                data = document.read_uri(uri, search=True) if uri else document.view(item["bufferView"])[0]
                self._images[index] = decode_texture(document.source, bytes(data), name)
            except UnreadableError as error:
                self._images[index] = error
            except LimitError:
                raise
            except (LookupError, ValueError) as error:
                self._images[index] = UnreadableError(f"is damaged ({str(error)[:200]})", name)
        return self._images[index]


def _uv_set(slot: Json) -> int:
    return int(extension(slot, "KHR_texture_transform").get("texCoord", slot.get("texCoord")) or 0)


def _share(value: Any) -> float:
    return min(max(finite(value, "a factor of a material"), 0.0), 1.0)


def _roughness_map(gloss: Texture, factor: float) -> Texture:
    rough = 255 - np.rint(factor * gloss.pixels[..., 3:]).astype(np.uint8)
    return replaced(gloss, pixels=frozen(rough | np.array([255, 0, 255, 255], np.uint8)), _encoded=None)
