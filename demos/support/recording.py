"""Saves frames as pictures and GIFs."""

import io
import itertools
import os
import zlib
from pathlib import Path
from typing import Any

from PIL import Image

MOST_FRAMES = 1500  # Pillow holds a whole GIF in memory while it writes
_LARGEST = 960  # pixels a side


def save_image(image: Image.Image, path: Path, **options: Any) -> None:
    """Writes the file whole or not at all."""
    encoded = io.BytesIO()
    image.save(encoded, Image.registered_extensions()[path.suffix.lower()], **options)
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        partial.write_bytes(encoded.getvalue())
        partial.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)


class Recording:
    """Frames on their way to a GIF. They share one palette, so that colours do not flicker."""

    def __init__(self, rate: float) -> None:
        self._gap = 1 / rate
        self._frames: list[bytes] = []
        self._times: list[float] = []
        self._size = 0, 0

    def __len__(self) -> int:
        return len(self._frames)

    def wants(self, now: float) -> bool:
        """Whether a frame is due."""
        return not self._times or (len(self) < MOST_FRAMES and now - self._times[-1] > 0.95 * self._gap)

    def add(self, image: Image.Image, now: float) -> None:
        if not self._frames:
            shrink = min(_LARGEST / max(image.size), 1)
            self._size = max(round(image.width * shrink), 1), max(round(image.height * shrink), 1)
        self._frames.append(zlib.compress(image.resize(self._size, Image.Resampling.BOX).tobytes(), 1))
        self._times.append(now)

    def save(self, path: Path) -> None:
        chosen = range(0, len(self), len(self) // 12 + 1)
        width, height = self._size
        sheet = Image.new("RGB", (width, height * len(chosen)))
        for row, index in enumerate(chosen):
            sheet.paste(self._frame(index), (0, row * height))
        palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)
        frames = (
            self._frame(at).quantize(palette=palette, dither=Image.Dither.NONE) for at in range(len(self))
        )
        ends = [round(100 * time) for time in (*self._times, self._times[-1] + self._gap)]
        durations = [10 * (end - start) for start, end in itertools.pairwise(ends)]
        save_image(next(frames), path, save_all=True, append_images=frames, duration=durations, loop=0)

    def _frame(self, index: int) -> Image.Image:
        return Image.frombytes("RGB", self._size, zlib.decompress(self._frames[index]))
