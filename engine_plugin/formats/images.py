"""Image files to textures."""

import io

import numpy as np

from engine_plugin.assets.arrays import frozen
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Texture
from engine_plugin.formats.source import Source, UnreadableError

# Pillow knows many more, and runs other programs for some. TGA has no signature, so it comes last.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "DDS", "TIFF", "GIF", "TGA")


def decode_texture(source: Source, data: bytes, name: str) -> Texture:
    """The texture in an image file, with default sampling. `UnreadableError` if it is no image we know."""
    from PIL import Image, UnidentifiedImageError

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
