"""Images and data as GL textures."""

import numpy as np
import pyglet.gl as gl

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.material import Texture
from engine_plugin.kernels.render.records import PAGE_TEXELS, TEXTURE_WIDTH
from engine_plugin.render.draw_list import Palettes
from engine_plugin.render.gl.objects import TEXTURE, Device, Handle, address_of_array
from engine_plugin.render.gl.state import GLState
from engine_plugin.shaders.blocks import SLOTS

# Every GL 3.3 has 48 units. We leave the first ten to a game's shaders.
GAME_UNITS = 10
EMISSIVE_UNIT, NORMAL_UNIT, COLOR_UNIT, SHADOW_UNIT, MORPH_UNIT, PALETTE_UNIT = range(GAME_UNITS, 16)
REFLECTION_UNIT, LAMP_SHADOW_UNIT = 16, 17
SLOT_UNITS = dict(zip(SLOTS, [COLOR_UNIT, NORMAL_UNIT, EMISSIVE_UNIT, *range(18, 48)], strict=False))

_WRAPS = {"repeat": gl.GL_REPEAT, "clamp": gl.GL_CLAMP_TO_EDGE, "mirror": gl.GL_MIRRORED_REPEAT}
_FILTERS = {
    ("nearest", None): gl.GL_NEAREST,
    ("linear", None): gl.GL_LINEAR,
    ("nearest", "nearest"): gl.GL_NEAREST_MIPMAP_NEAREST,
    ("nearest", "linear"): gl.GL_NEAREST_MIPMAP_LINEAR,
    ("linear", "nearest"): gl.GL_LINEAR_MIPMAP_NEAREST,
    ("linear", "linear"): gl.GL_LINEAR_MIPMAP_LINEAR,
}
_MAX_ANISOTROPY = 0x84FE  # an extension before GL 4.6
_ROWS_PER_PAGE = PAGE_TEXELS // TEXTURE_WIDTH


def new_texture(device: Device, state: GLState, unit: int, target: int, filtering: int) -> Handle:
    """An empty texture, bound for editing."""
    handle = Handle(device.shared, TEXTURE)
    state.texture(unit, target, handle.name, edit=True)
    state.plain_unpacking()
    state.pixel_store(gl.GL_UNPACK_ALIGNMENT, 4)
    state.pixel_store(gl.GL_UNPACK_IMAGE_HEIGHT, 0)
    state.pixel_store(gl.GL_UNPACK_SKIP_IMAGES, 0)
    gl.glTexParameteri(target, gl.GL_TEXTURE_MIN_FILTER, filtering)
    gl.glTexParameteri(target, gl.GL_TEXTURE_MAG_FILTER, filtering)
    return handle


class Image:
    """A `Texture` on the GPU. Get one from `image_of`."""

    def __init__(self, device: Device, state: GLState, texture: Texture, srgb: bool) -> None:
        self._source = pixels = texture.pixels  # kept, since its id is part of this image's key
        if max(pixels.shape) > device.largest_texture:
            from PIL import Image as Pillow

            size = [min(side, device.largest_texture) for side in pixels.shape[1::-1]]
            pixels = np.array(Pillow.fromarray(pixels).resize((size[0], size[1]), Pillow.Resampling.BOX))
        flat = gl.GL_TEXTURE_2D
        self.handle = new_texture(device, state, COLOR_UNIT, flat, _FILTERS[texture.mag_filter, None])
        stored, (height, width, _) = gl.GL_SRGB8_ALPHA8 if srgb else gl.GL_RGBA8, pixels.shape
        gl.glTexImage2D(
            flat, 0, stored, width, height, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels.ctypes.data
        )
        gl.glTexParameteri(flat, gl.GL_TEXTURE_MIN_FILTER, _FILTERS[texture.min_filter, texture.mip_filter])
        gl.glTexParameteri(flat, gl.GL_TEXTURE_WRAP_S, _WRAPS[texture.wrap[0]])
        gl.glTexParameteri(flat, gl.GL_TEXTURE_WRAP_T, _WRAPS[texture.wrap[1]])
        if texture.mip_filter:
            gl.glGenerateMipmap(flat)
        if device.anisotropic and texture.mag_filter == texture.min_filter == texture.mip_filter == "linear":
            gl.glTexParameterf(flat, _MAX_ANISOTROPY, 8.0)


def image_of(device: Device, state: GLState, texture: Texture, *, srgb: bool = True) -> Image:
    """Textures that differ only in their UV transform share one."""

    def build() -> Image:
        key = (
            id(texture.pixels),
            srgb,
            texture.wrap,
            texture.mag_filter,
            texture.min_filter,
            texture.mip_filter,
        )
        image: Image | None = device.shared.while_used.get(key)
        if image is None:
            image = device.shared.while_used[key] = Image(device, state, texture, srgb)
        return image

    return device.shared.kept(texture, srgb, build)


def morph_texture(device: Device, state: GLState, offsets: Floats) -> Handle:
    """(n, 8) offsets, row after row and layer after layer."""
    rows = max(1, -(-2 * len(offsets) // TEXTURE_WIDTH))
    layers, rows = -(-rows // _ROWS_PER_PAGE), min(rows, _ROWS_PER_PAGE)
    texels = np.zeros(4 * TEXTURE_WIDTH * rows * layers, dtype=np.float32)
    texels[: offsets.size] = offsets.ravel()
    target, size = gl.GL_TEXTURE_2D_ARRAY, (TEXTURE_WIDTH, rows, layers)
    handle = new_texture(device, state, MORPH_UNIT, target, gl.GL_NEAREST)
    gl.glTexImage3D(target, 0, gl.GL_RGBA32F, *size, 0, gl.GL_RGBA, gl.GL_FLOAT, texels.ctypes.data)
    return handle


class PaletteTextures:
    """`Palettes` on the GPU: a texture for each page."""

    def __init__(self) -> None:
        self.pages: list[Handle] = []
        self._rows = 0
        self._revision = -1

    def update(self, device: Device, state: GLState, palettes: Palettes) -> None:
        current = self._revision == palettes.revision
        changed = palettes.take_changes()
        self._revision = palettes.revision
        rows, flat = len(palettes.texels) // (4 * TEXTURE_WIDTH), gl.GL_TEXTURE_2D
        if rows != self._rows:
            self._rows, self.pages, current = rows, [], False
            for _ in range(0, rows, _ROWS_PER_PAGE):
                self.pages.append(new_texture(device, state, PALETTE_UNIT, flat, gl.GL_NEAREST))
                size = TEXTURE_WIDTH, min(rows, _ROWS_PER_PAGE)
                gl.glTexImage2D(flat, 0, gl.GL_RGBA32F, *size, 0, gl.GL_RGBA, gl.GL_FLOAT, None)
        if not current:
            changed = range(palettes.used)
        row, end = changed.start // TEXTURE_WIDTH, -(-changed.stop // TEXTURE_WIDTH)
        while row < end:
            page, top = divmod(row, _ROWS_PER_PAGE)
            count = min(end - row, _ROWS_PER_PAGE - top)
            state.texture(PALETTE_UNIT, flat, self.pages[page].name, edit=True)
            state.plain_unpacking()
            address = address_of_array(palettes.texels) + 16 * TEXTURE_WIDTH * row
            gl.glTexSubImage2D(flat, 0, 0, top, TEXTURE_WIDTH, count, gl.GL_RGBA, gl.GL_FLOAT, address)
            row += count
