"""The sizes beyond which a model is refused. docs/assets.md lists them."""

from engine_plugin.assets.errors import LimitError

MAX_JOINTS = 65_535
MAX_MORPHS = 16_384
MAX_WEIGHTS = 8  # per vertex; the strongest are kept
MAX_VERTICES = 20_000_000  # per model
MAX_TRIANGLES = 40_000_000  # per model
MAX_CLIP_VALUES = 200_000_000  # numbers in one clip, with its moving channels on one timeline
MAX_DURATION = 1e7  # seconds
MAX_TEXTURE_SIZE = 16_384  # pixels a side
MAX_FILE_BYTES = 1 << 31  # a model with the files that it refers to
# A model may unpack to this many bytes, and so many more for each byte of its files, up to a ceiling.
UNPACKED_BYTES = 1 << 28
UNPACKED_PER_BYTE = 100
MAX_UNPACKED_BYTES = 1 << 32
MAX_CLIPS = 10_000
MAX_PARTS = 100_000
MAX_CONCAVE_CORNERS = 10_000  # of one polygon
MAX_MATCHED_FRAMES = 2_200_000  # of a MotionLibrary, which is over 20 hours
MAX_SPEECH = 3600  # seconds
MAX_SPEECH_BYTES = 1 << 25  # of a file of phonemes
MAX_NESTING = 256  # blocks within blocks in an FBX or .x file


def check_limit(count: float, limit: float, what: str) -> None:
    if count > limit:
        raise LimitError(f"too many {what}: {count:,.0f}, and the limit is {limit:,.0f}")
