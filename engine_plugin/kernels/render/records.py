"""The records and tables that the drawing kernels share.

An entity's block of the palette texture holds, in texels of four floats: three rows for each entry, a
rotation for each if it uses dual quaternions, a colour for each part, and morph weights, four to a texel.
"""

from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address

# Whether matrices mirror, as bits. An entity with both needs a shader that sorts out its faces.
RIGHT_HANDED, LEFT_HANDED, MIXED_HANDS = 1, 2, 3

MOST_BANDS, MOST_LEVELS = 64, 16  # These two fill the bits that a group has for them.

TEXTURE_WIDTH = 1024  # the size that every GL 3.3 allows
PAGE_TEXELS = TEXTURE_WIDTH * TEXTURE_WIDTH  # one texture; no block straddles two

PART_FLOATS = 5  # red, green, blue, the tint's alpha (0 hides the part), and 1 if its material blends
ORDERED = (
    40  # In place of that 1, this plus its order: it is sorted with its entity, and within that by order.
)
PLACED_FLOATS = 18  # a 3x4 matrix into the world, then the centre and half extents of the box there
INSTANCE_FLOATS = 16  # that matrix, then where in its page the entries, rotations, colours and morphs start


@record
class DrawnRow(Record):
    skeleton: Address
    palette: Address
    transform: Address
    look: Address
    wearer: Address  # For a worn part, the palette of its entity.
    packed_at: int  # The texel at which its block starts, or -1 before it has been packed.
    packed_pose: int  # The versions that the block was last made from.
    packed_look: int
    hands: int


@record
class ShapeRecord(Record):
    """Boxes in bind space, one for each pair of a part and an entry that moves some of its vertices."""

    size: float  # of the rest pose
    entry_count: int
    morph_count: int
    part_count: int
    first_boxes: Address  # int64 for each part, and then the number of boxes
    box_count: int
    box_links: Address  # int64 triples: its entry, and where its reaches start and end
    boxes: Address  # float32: the centre and a 1, then the half extents and a 0
    reach_count: int
    reaches: Address  # float32: the middle of its offsets in the box, 0, their half range, 0, and a morph
    switch_count: int
    first_switches: Address  # int64 for each part, and then the number of switches
    switches: Address  # int64: the morphs that must be on for a part to show
    band_count: int
    bands: Address  # float64: the heights of the view from which each set of the file's levels is drawn
    level_count: int
    errors: Address  # float64: how far each simplified level is from the whole mesh


@record
class LookRecord(Record):
    shape: Address
    style: int  # entities with the same number are drawn together
    parts: Address  # float32, PART_FLOATS each
    translucent: bool  # some part blends or is faded
    gaps: bool  # some part is hidden or faded
    red: float
    green: float
    blue: float
    alpha: float
    morphs: Address  # float32 weights that replace the pose's; NaN where none does
    version: int  # rises with every change of the above
    dual: bool
    invisible: bool
    shadowless: bool

    # The box around the pose that was last packed, in model space. Half extents below 0 mean "nothing".
    x: float
    y: float
    z: float
    half_x: float
    half_y: float
    half_z: float


shape_at = accessor(ShapeRecord)
look_at = accessor(LookRecord)
