"""FBX materials and textures."""

import base64
import binascii
import math
import re
from pathlib import PureWindowsPath

import numpy as np

from engine_plugin.assets.material import AlphaMode, Material, Texture, encoded_file
from engine_plugin.formats.fbx.objects import Object, ObjectGraph
from engine_plugin.formats.images import TextureFiles, decode_texture, with_alpha_of
from engine_plugin.formats.source import UnreadableError
from engine_plugin.formats.text import decode

# The properties that a texture is connected to: FBX's own, then those of Maya's and Max's PBR materials.
_COLOR = re.compile(rb"DiffuseColor|.*\|(baseColor|TEX_color_map|base_?color_map)")
_NORMAL = re.compile(rb"NormalMap|.*\|(normalCamera|TEX_normal_map|norm_map)")
_BUMP = re.compile(rb"Bump|.*\|bump_map")
_EMISSIVE = re.compile(rb"EmissiveColor|.*\|(emissionColor|TEX_emissive_map|emit_color_map)")
_OPACITY = re.compile(rb"TransparentColor|TransparencyFactor|.*\|(opacity|opacity_map|cutout_map)")
_PLAIN_COLORS = (
    b"Maya|baseColor",
    b"Maya|base_color",
    b"3dsMax|Parameters|base_color",
    b"3dsMax|main|basecolor",
)


class Materials:
    """Reads each material and image once, and only if a mesh uses it."""

    def __init__(self, graph: ObjectGraph) -> None:
        self._graph = graph
        self._files = TextureFiles(graph.source)
        self._materials: dict[Object, Material] = {}
        # Where several textures show one embedded file, only one of them carries it.
        videos = [video for video in graph.all(b"Video") if any(video.record.child(b"Content").values)]
        self._embedded = {path: video for video in videos for path in _paths(video)}
        self._decoded: dict[Object, Texture] = {}

    def get(self, item: Object) -> Material:
        if item not in self._materials:
            self._materials[item] = self._read(item)
        return self._materials[item]

    @staticmethod
    def uv_set(item: Object) -> str:
        """The name of the UV set that the material's colour texture asks for."""
        texture = _connected(item, _COLOR)
        names = texture.get(b"UVSet") if texture else []
        return decode(names[0]) if names else ""

    def _read(self, item: Object) -> Material:
        def colour(name: bytes, default: float) -> tuple[float, ...]:
            factor = item.number(name + b"Factor", 1)
            return tuple(np.clip(np.multiply(item.vector(name + b"Color", default), factor), 0, 1).tolist())

        texture, emissive = (self._texture(_connected(item, slot)) for slot in (_COLOR, _EMISSIVE))
        bump = _connected(item, _BUMP)
        is_normal_map = bump is not None and "norm" in "".join(_paths(bump)[:1]).lower()
        normal = self._texture(_connected(item, _NORMAL) or (bump if is_normal_map else None))
        color = next(
            (tuple(item.vector(name)) for name in _PLAIN_COLORS if name in item.own), colour(b"Diffuse", 0.8)
        )
        if texture is not None:
            color = (1.0, 1.0, 1.0)  # in FBX a texture takes the colour's place
        elif _connected(item, _COLOR) and max(color) < 0.02:
            color = (0.6, 0.6, 0.6)  # so the colour behind a missing one is often black
        opacity = _opacity(item)
        mode: AlphaMode = "opaque" if opacity == 1 else "blend"
        if texture is not None and (cutout := self._texture(_connected(item, _OPACITY))):
            texture, opacity = with_alpha_of(texture, cutout), 1.0
            mode = "mask" if texture.pixels[..., 3].min() < 255 else "opaque"
        slots = _COLOR, _NORMAL, _EMISSIVE, _OPACITY, *[_BUMP] * is_normal_map
        mapped = (name for other, name in item.inputs if other.kind in (b"Texture", b"LayeredTexture"))
        if unread := [
            decode(name) for name in mapped if name and not any(one.fullmatch(name) for one in slots)
        ]:
            self._graph.source.warn("textures for {} were left out", *unread)
        is_matte = item.record.text(b"ShadingModel").lower() == "lambert"
        shininess = item.number(b"ShininessExponent", item.number(b"Shininess", 16))
        return Material(
            name=item.name,
            color=(*color, opacity),
            texture=texture,
            specular=(0, 0, 0)
            if is_matte
            else tuple(np.minimum(colour(b"Specular", 0), shininess / 100).clip(0)),
            shininess=float(np.clip(shininess, 1, 512)),
            emissive=(1, 1, 1)
            if emissive
            else (0, 0, 0)
            if _connected(item, _EMISSIVE)
            else colour(b"Emissive", 0),
            emissive_texture=emissive,
            normal_texture=normal,
            alpha_mode=mode,
            double_sided=mode == "mask",  # hair and leaves are single sheets, and FBX cannot say so
        )

    def _texture(self, item: Object | None) -> Texture | None:
        image = None if item is None else self._image(item)
        if item is None or image is None:
            return None
        shift, scale, on_scale, on_turn = (
            np.array(item.vector(name, name == b"Scaling")[:2])
            for name in (b"Translation", b"Scaling", b"TextureScalingPivot", b"TextureRotationPivot")
        )
        angle = math.radians(item.vector(b"Rotation")[2])
        turn = np.array([(math.cos(angle), -math.sin(angle)), (math.sin(angle), math.cos(angle))])
        # FBX counts V from the bottom, so this is where it takes our origin.
        u, v = shift + on_turn + turn @ (on_scale + scale * ((0, 1) - on_scale) - on_turn)
        return Texture(
            image.pixels,
            name=image.name,
            wrap=(
                "clamp" if item.number(b"WrapModeU") else "repeat",
                "clamp" if item.number(b"WrapModeV") else "repeat",
            ),
            offset=(u, 1 - v),
            rotation=angle,
            scale=scale,
            encoded=encoded_file(image),
        )

    def _image(self, item: Object) -> Texture | None:
        videos = item.sources(b"Video")
        paths = [path for holder in (item, *videos) for path in _paths(holder)]
        carriers = [video for video in videos if any(video.record.child(b"Content").values)]
        for video in carriers or [self._embedded[path] for path in paths if path in self._embedded]:
            if video not in self._decoded:
                pieces = video.record.child(b"Content").values
                name = PureWindowsPath(paths[0]).name if paths else item.name
                try:
                    data = b"".join(base64.b64decode(p + b"==") if self._graph.is_text else p for p in pieces)
                    self._decoded[video] = decode_texture(self._graph.source, data, name)
                except binascii.Error:
                    return self._files.get(*paths, failure=UnreadableError("is damaged", name))
                except UnreadableError as error:
                    return self._files.get(*paths, failure=error)
            return self._decoded[video]
        return self._files.get(*paths)


def _paths(item: Object) -> list[str]:
    return [
        path for key in (b"RelativeFilename", b"FileName", b"Filename") if (path := item.record.text(key))
    ]


def _connected(material: Object, slot: re.Pattern[bytes]) -> Object | None:
    """The file texture on a property. It may lie within a layered texture or one of Max's map nodes."""
    level = [item for item, name in material.inputs if slot.fullmatch(name)]
    for _ in range(4):
        for item in level:
            if item.kind == b"Texture" and (_paths(item) or item.sources(b"Video")):
                return item
        level = list(dict.fromkeys(inner for item in level for inner, _ in item.inputs))
    return None


def _opacity(item: Object) -> float:
    clear = item.number(b"TransparencyFactor") * float(np.mean(item.vector(b"TransparentColor", 1)))
    opacity = item.number(b"Opacity") if b"Opacity" in item.own else 1 - clear
    return opacity if 0 < opacity < 0.999 else 1.0  # exporters disagree on which end is opaque
