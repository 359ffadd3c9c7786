"""Materials and textures, as glTF has them."""

import io
from typing import Any

import numpy as np
import pygltflib
from PIL import Image

from engine_plugin.assets.material import Material, Texture, encoded_file, is_physical, phong_roughness
from engine_plugin.formats.gltf.baked import tagged
from engine_plugin.formats.gltf.document import Json
from engine_plugin.formats.gltf.materials import FILTERS, WRAPS
from engine_plugin.formats.gltf.mtoon import MTOON, written_toon
from engine_plugin.formats.writer.binary_chunk import BinaryChunk

_WRAP_CODES = {wrap: code for code, wrap in WRAPS.items()}
_FILTER_CODES = {filters: code for code, filters in FILTERS.items()}


class MaterialWriter:
    def __init__(self, gltf: Any, buffer: BinaryChunk) -> None:
        self._gltf, self._buffer = gltf, buffer
        self._materials: dict[Material, int] = {}
        self._textures: dict[Texture, int] = {}
        self._images: dict[int, int] = {}  # by the id of the pixels, which the model keeps alive

    def index(self, material: Material) -> int:
        if material not in self._materials:
            self._materials[material] = len(self._gltf.materials)
            self._gltf.materials.append(self._written(material))
        return self._materials[material]

    def _written(self, material: Material) -> Any:
        strength = max(1.0, *material.emissive)
        extensions: Json = {}
        if material.unlit:
            extensions[self._used("KHR_materials_unlit")] = {}
        if material.toon:
            extensions[self._used(MTOON)] = written_toon(material.toon, self._slot)
        if strength > 1:
            extensions[self._used("KHR_materials_emissive_strength")] = {"emissiveStrength": strength}
        if material.transmission:
            extensions[self._used("KHR_materials_transmission")] = {
                "transmissionFactor": material.transmission
            }
        normal, occlusion = self._slot(material.normal_texture), self._slot(material.occlusion_texture)
        kind = {"physical": True} if is_physical(material) else {}
        return pygltflib.Material(
            name=material.name,
            pbrMetallicRoughness=pygltflib.PbrMetallicRoughness(
                baseColorFactor=np.clip(material.color, 0, 1).tolist(),
                baseColorTexture=self._slot(material.texture),
                metallicFactor=material.metallic or 0.0,
                roughnessFactor=material.roughness if kind else phong_roughness(material),
                metallicRoughnessTexture=self._slot(material.metallic_roughness_texture),
            ),
            emissiveFactor=np.clip(np.divide(material.emissive, strength), 0, 1).tolist(),
            emissiveTexture=self._slot(material.emissive_texture),
            normalTexture=normal and {**normal, "scale": material.normal_scale},
            occlusionTexture=occlusion and {**occlusion, "strength": material.occlusion_strength},
            alphaMode=material.alpha_mode.upper(),
            alphaCutoff=max(0.0, material.alpha_cutoff) if material.alpha_mode == "mask" else None,
            doubleSided=bool(material.double_sided),
            extensions=extensions,
            extras=tagged(specular=material.specular, shininess=material.shininess, **kind),
        )

    def _slot(self, texture: Texture | None) -> Json | None:
        if texture is None:
            return None
        if texture not in self._textures:
            sampler = pygltflib.Sampler(
                magFilter=_FILTER_CODES[texture.mag_filter, None],
                minFilter=_FILTER_CODES[texture.min_filter, texture.mip_filter],
                wrapS=_WRAP_CODES[texture.wrap[0]],
                wrapT=_WRAP_CODES[texture.wrap[1]],
            )
            self._textures[texture] = len(self._gltf.textures)
            self._gltf.textures.append(
                pygltflib.Texture(sampler=len(self._gltf.samplers), source=self._image(texture))
            )
            self._gltf.samplers.append(sampler)
        slot: Json = {"index": self._textures[texture], **({"texCoord": 1} if texture.uv_set else {})}
        if (texture.offset, texture.rotation, texture.scale) != ((0, 0), 0, (1, 1)):
            transform = {"offset": texture.offset, "rotation": texture.rotation, "scale": texture.scale}
            slot["extensions"] = {self._used("KHR_texture_transform"): transform}
        return slot

    def _image(self, texture: Texture) -> int:
        if id(texture.pixels) not in self._images:
            data = encoded_file(texture)
            if data is None:
                is_opaque = texture.pixels[..., 3].min() == 255
                Image.fromarray(texture.pixels[..., : 3 if is_opaque else 4]).save(
                    file := io.BytesIO(), "PNG"
                )
                data = file.getvalue()
            kind = "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"
            self._images[id(texture.pixels)] = len(self._gltf.images)
            self._gltf.images.append(
                pygltflib.Image(name=texture.name, mimeType=kind, bufferView=self._buffer.view(data))
            )
        return self._images[id(texture.pixels)]

    def _used(self, extension: str) -> str:
        if extension not in self._gltf.extensionsUsed:
            self._gltf.extensionsUsed.append(extension)
        return extension
