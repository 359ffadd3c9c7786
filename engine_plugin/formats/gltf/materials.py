"""glTF's physically based materials as Blinn-Phong ones."""

import numpy as np

from engine_plugin.assets.material import AlphaMode, Filter, Material, Texture, Toon, Wrap, encoded_file
from engine_plugin.formats.gltf.baked import ours
from engine_plugin.formats.gltf.document import Document, Json, extension, name_of
from engine_plugin.formats.gltf.excusing import optional_part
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
        self._materials: dict[int, tuple[Material, int]] = {}
        self._images: dict[int, Texture | UnreadableError] = {}
        self._textures: dict[str, Texture] = {}

    def get(self, index: int) -> tuple[Material, int]:
        """A material, and the set of UVs that its textures use."""
        if index not in self._materials:
            self._materials[index] = self._read(self._document.item("materials", index), index)
        return self._materials[index]

    def _read(self, item: Json, index: int) -> tuple[Material, int]:
        if glossy := extension(item, "KHR_materials_pbrSpecularGlossiness"):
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
        if is_mapped:  # the factors only scale a texture that we do not read
            roughness, reflectance = 0.6, _DIELECTRIC
        specular, shininess = highlight(roughness, reflectance)
        specular, shininess = ours(item).get("specular", specular), ours(item).get("shininess", shininess)

        slots = [base, item.get("emissiveTexture"), item.get("normalTexture")]
        uv_set = next((_uv_set(slot) for slot in slots if slot), 0)
        texture, emissive_texture, normal_texture = (self._texture(slot, uv_set) for slot in slots)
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
            toon=self._toon(item, index, base, uv_set),
        )
        return material, uv_set

    def _toon(self, item: Json, index: int, base: Json | None, uv_set: int) -> Toon | None:
        with optional_part(self._document.source, f"the MToon of material {name_of(item)!r}"):
            toon, vrm = extension(item, MTOON), (self._document.json.get("extensions") or {}).get("VRM")
            old = (vrm.get("materialProperties") or [])[index : index + 1] if isinstance(vrm, dict) else []
            if not toon and old and old[0].get("shader") == "VRM/MToon":
                toon = upgraded_toon(old[0], base)
            if toon:
                return read_toon(toon, lambda slot: self._texture(slot, uv_set))
        return None

    def _texture(self, slot: Json | None, uv_set: int) -> Texture | None:
        if not slot:
            return None
        document = self._document
        item = document.item("textures", slot["index"])
        if _uv_set(slot) != uv_set:
            document.source.warn("a texture that needs a second set of UVs was left out")
            return None
        image = self._best_image(item)
        if image is None:
            return None
        transform = extension(slot, "KHR_texture_transform")
        key = repr((id(image), item.get("sampler"), transform))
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
            item = document.item("images", index)
            uri = item.get("uri")
            name = name_of(item) or (uri if uri and not uri.startswith("data:") else f"image_{index}")
            try:
                data = document.read_uri(uri, search=True) if uri else document.view(item["bufferView"])[0]
                self._images[index] = decode_texture(document.source, bytes(data), name)
            except UnreadableError as error:
                self._images[index] = error
        return self._images[index]


def _uv_set(slot: Json) -> int:
    return int(extension(slot, "KHR_texture_transform").get("texCoord", slot.get("texCoord")) or 0)
