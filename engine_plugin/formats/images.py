"""Image files to textures."""

import io
from pathlib import PureWindowsPath

import numpy as np

from engine_plugin.assets.arrays import frozen
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.material import Texture
from engine_plugin.formats.source import Source, UnreadableError

# Pillow knows many more, and runs other programs for some. TGA has no signature, so it comes last.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "DDS", "TIFF", "GIF", "TGA")


def decode_texture(source: Source, data: bytes, name: str) -> Texture:
    """The texture in an image file, with default sampling. `UnreadableError` if it is no image we know."""
    from PIL import Image, UnidentifiedImageError

    if not source.wants_textures:
        raise UnreadableError(f"{name!r} is not needed")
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
        raise ModelError(f"too many pixels in texture {name!r}: {error}") from None
    except UnidentifiedImageError:
        raise UnreadableError(f"{name!r} is not a PNG, JPEG, WebP, TGA, BMP or DDS image") from None
    except Exception as error:  # Pillow's decoders raise many kinds
        raise UnreadableError(f"{name!r} is damaged ({error})") from None
    return Texture(pixels, name=name, encoded=encoded)


def warn_of_texture(source: Source, error: UnreadableError) -> None:
    source.warn(f"a plain colour stands in for a texture: {error}")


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
