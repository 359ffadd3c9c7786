"""Image files to textures."""

import io
from pathlib import PureWindowsPath

import numpy as np

from engine_plugin.assets.arrays import frozen
from engine_plugin.assets.errors import LimitError, ModelError
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.material import Texture
from engine_plugin.formats.source import Source, UnreadableError

# Pillow knows many more, and runs other programs for some. TGA has no signature, so it comes last.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "DDS", "TIFF", "GIF", "TGA")
_KTX2 = b"\xabKTX 20\xbb"


def decode_texture(source: Source, data: bytes, name: str) -> Texture:
    """The texture in an image file, with default sampling. `UnreadableError` if it is no image we know."""
    from PIL import Image, UnidentifiedImageError

    if not source.wants_textures:
        raise UnreadableError("is not needed", name)
    if data.startswith(_KTX2):
        return _decode_ktx2(source, data, name)
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            source.claim_pixels(*image.size)
            encoded = data if image.format in ("PNG", "JPEG") else None
            # Pillow clips 16-bit grey to white when it converts.
            narrow = (
                Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if "I" in image.mode else image
            )
            pixels = frozen(np.asarray(narrow if narrow.mode == "RGBA" else narrow.convert("RGBA")))
    except ModelError:
        raise
    except Image.DecompressionBombError as error:
        raise LimitError(f"too many pixels in texture {name!r}: {error}") from None
    except UnidentifiedImageError:
        raise UnreadableError("is not a PNG, JPEG, WebP, TGA, BMP, DDS or KTX2 image", name) from None
    except Exception as error:  # Pillow's decoders raise many kinds
        raise UnreadableError(f"is damaged ({error})", name) from None
    return Texture(pixels, name=name, encoded=encoded)


def _decode_ktx2(source: Source, data: bytes, name: str) -> Texture:
    try:
        import opengl_basisu
    except ImportError:
        raise UnreadableError('is KTX2: pip install "esper-rig[ktx2]"', name) from None
    # The library takes memory by the header's word.
    source.claim_pixels(*(int.from_bytes(data[at : at + 4], "little") for at in (20, 24)))
    try:
        texture = opengl_basisu.open(data)
        pixels = texture.transcode(opengl_basisu.Target.RGBA8).data
    except opengl_basisu.BasisuError as error:
        raise UnreadableError(f"is damaged, or is not Basis Universal ({error})", name) from None
    return Texture(pixels[::-1] if texture.y_flipped else pixels, name=name)


def warn_of_texture(source: Source, error: UnreadableError) -> None:
    if error.name is None:
        source.warn(f"a plain colour stands in for a texture: {error}")
    else:
        cause, colon, advice = error.cause.partition(": ")
        source.warn(
            f"a plain colour stands in for each texture that {cause} ({{}}){colon}{advice}", error.name
        )


def with_alpha_of(texture: Texture, cutout: Texture) -> Texture:
    """A copy whose alpha is that of another image, or its brightness if it has none."""
    from PIL import Image

    if cutout.pixels is texture.pixels:
        return texture
    has_alpha = cutout.pixels[..., 3].min() < 255
    alpha = Image.fromarray(cutout.pixels[..., 3 if has_alpha else 1]).resize(texture.pixels.shape[1::-1])
    return replaced(
        texture, pixels=frozen(np.dstack([texture.pixels[..., :3], np.asarray(alpha)])), _encoded=None
    )


class TextureFiles:
    """Textures by the paths that the artist's machine had. Each is read once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._found: dict[str, Texture | UnreadableError] = {}

    def get(self, *paths: str, failure: UnreadableError | None = None) -> Texture | None:
        """The first of these files that can be read, or else None and a warning."""
        for path in paths:
            if path not in self._found:
                try:
                    data = self._source.read_referred(path, search=True)
                    self._found[path] = decode_texture(self._source, data, PureWindowsPath(path).name)
                except UnreadableError as error:
                    self._found[path] = error
            found = self._found[path]
            if isinstance(found, Texture):
                return found
            failure = failure or found
        warn_of_texture(self._source, failure or UnreadableError("it names no image"))
        return None
