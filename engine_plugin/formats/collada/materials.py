"""Collada's materials, by their common profile."""

from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np

from engine_plugin.assets.material import AlphaMode, Material, Texture
from engine_plugin.formats.collada.document import Document, name_of, numbers
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.images import TextureFiles, decode_texture, with_alpha_of

_SHADERS = "phong", "blinn", "lambert", "constant"


class Materials:
    def __init__(self, document: Document) -> None:
        self._document, self._files = document, TextureFiles(document.source)
        self._found: dict[str, Material] = {}

    def get(self, url: str) -> Material:
        if url not in self._found:
            self._found[url] = Material(color=(0.8, 0.8, 0.8))
            with optional_part(self._document.source, f"the material {url!r}"):
                self._found[url] = self._read(self._document.need(url, "material"))
        return self._found[url]

    def _read(self, item: Element) -> Material:
        document = self._document
        effect = document.need(item.findall("instance_effect")[0].get("url"), "effect")
        shader = next(
            (one for one in effect.iterfind("profile_COMMON/technique/*") if one.tag in _SHADERS), None
        )
        if shader is None:
            document.source.warn("the shader of material {} was left out", name_of(item))
            return Material(name=name_of(item), color=(0.8, 0.8, 0.8))

        def value(slot: str, *default: float) -> tuple[float, ...]:
            given = numbers(
                next(iter(shader.findall(f"{slot}/color") + shader.findall(f"{slot}/float")), None)
            )
            return (*np.nan_to_num(given).tolist(), *default[len(given) :])[: len(default)]

        is_unlit = shader.tag == "constant"
        base = "emission" if is_unlit else "diffuse"
        texture, glow, cutout = (
            self._texture(effect, shader.find(f"{slot}/texture"))
            for slot in (base, "emission", "transparent")
        )
        if unread := [
            s for s in ("specular", "shininess", "reflective") if shader.find(f"{s}/texture") is not None
        ]:
            document.source.warn("textures for {} were left out", *unread)
        *filtered, alpha = value("transparent", 1, 1, 1, 1)
        rule = next((one.get("opaque", "A_ONE") for one in shader.iterfind("transparent")), "A_ONE")
        opacity = value("transparency", 1)[0] * (alpha if rule.startswith("A_") else float(np.mean(filtered)))
        opacity = opacity if rule.endswith("ONE") else 1 - opacity
        opacity = opacity if 0 < opacity < 0.999 else 1.0  # Exporters disagree on which end is opaque.
        mode: AlphaMode = "opaque" if opacity == 1 else "blend"
        if texture and cutout:
            texture, opacity = with_alpha_of(texture, cutout), 1.0
            mode = "mask" if texture.pixels[..., 3].min() < 255 else "opaque"
        shininess = float(np.clip(value("shininess", 16)[0], 1, 512))
        return Material(
            name=name_of(item),
            color=(*((1, 1, 1) if texture else value(base, 0.8, 0.8, 0.8)), opacity),
            texture=texture,
            specular=tuple(np.clip(value("specular", 0, 0, 0), 0, shininess / 100)),
            shininess=shininess,
            emissive=(0, 0, 0) if is_unlit else (1, 1, 1) if glow else value("emission", 0, 0, 0),
            emissive_texture=None if is_unlit else glow,
            normal_texture=self._texture(effect, effect.find(".//bump/texture")),
            alpha_mode=mode,
            double_sided=mode == "mask"
            or (effect.findtext(".//double_sided") or "").strip() in ("1", "true"),
            unlit=is_unlit,
        )

    def _texture(self, effect: Element, slot: Element | None) -> Texture | None:
        """A slot names a sampler, that a surface, and that an image. Exporters skip any of the steps."""
        if slot is None:
            return None
        document, key = self._document, slot.get("texture", "")
        with optional_part(document.source, f"the texture {key!r}"):
            parameters = {one.get("sid"): one for one in effect.iter("newparam")}
            for _ in range(2):
                if (step := parameters.get(key)) is not None:
                    image = step.find("*/instance_image")
                    named = step.findtext("*/source") or step.findtext("*/init_from") or ""
                    key = named.strip() if image is None else image.get("url", "")
            image = document.need(key, "image")
            if embedded := image.findtext("data") or image.findtext("init_from/hex"):
                return decode_texture(document.source, bytes.fromhex(embedded), name_of(image))
            return self._files.get(
                unquote((image.findtext("init_from/ref") or image.findtext("init_from") or "").strip())
            )
        return None
