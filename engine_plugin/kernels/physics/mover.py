"""The records of a character mover, and its shape.

Its body is an upright capsule that starts a step above the feet. Below that is only a ray to the ground.
"""

import math

from engine_plugin.kernels.physics.bodies import Query
from engine_plugin.kernels.runtime.compiling import inlined
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address


@record
class MoverRow(Record):
    component: Address
    transform: Address
    root_motion: Address
    skeleton: Address
    entity: int


@record
class MoverRecord(Record):
    wish_x: float
    wish_z: float
    radius: float
    height: float
    step_height: float
    max_slope: float
    acceleration: float
    turn_time: float
    gravity: float
    collides_with: int
    keep_apart: bool
    has_face: bool
    face: float  # A yaw.

    pace: float  # The speed that it tries for along its facing.
    side_x: float  # The rest of the velocity that it tries for. With a `face` that is all of it.
    side_z: float
    push_x: float  # The velocity that pushes have left it.
    push_z: float
    climb: float  # Its upward speed in the air.
    sunk: float  # How far the Transform is below the feet.
    grounded: bool
    is_placed: bool
    placed_x: float  # Where the last tick left the Transform.
    placed_y: float
    placed_z: float

    is_riding: bool  # It stands on a collider, at the anchor.
    anchor_x: float  # In the collider's own space.
    anchor_y: float
    anchor_z: float
    anchor_yaw: float  # The collider's, when that was so.
    carry_x: float  # The velocity of what it stands on, or last stood on.
    carry_y: float
    carry_z: float

    # What the latest tick came to.
    speed: float
    velocity_x: float
    velocity_y: float
    velocity_z: float
    normal_x: float
    normal_y: float
    normal_z: float
    landing_speed: float
    wall_x: float  # The normal of a wall that it touches against its wish, or 0.
    wall_z: float

    # Where it is, for as long as a world moves it.
    level: Address
    transform: Address
    entity: int
    ground_entity: int  # It is 0 for the floor and the air, and until a restored mover has looked.
    ground_row: int  # That of the collider, when it last looked.

    # Worked out from the settings as a tick starts.
    least_normal: float  # The y of the steepest normal that is ground.
    steepest: float  # Its slope, as rise over run.
    lift: float  # From the feet to the bottom of the capsule.


mover_at = accessor(MoverRecord)


@inlined
def query_of(mover: MoverRecord) -> Query:
    return mover.level, mover.entity, 0, mover.collides_with


@inlined
def measure(mover: MoverRecord) -> None:
    """However low a step may be, the capsule must clear a slope that is ground."""
    cosine = math.cos(mover.max_slope)
    mover.least_normal, mover.steepest = cosine - 1e-6, math.sqrt(1 - cosine * cosine) / cosine
    mover.lift = max(mover.step_height, mover.radius * min(1.1 / cosine - 1, 1.0)) + 1e-5 * mover.height


@inlined
def longest_stride(mover: MoverRecord) -> float:
    """No step passes a wall, or outruns the ground on a slope."""
    return min(mover.radius / 2, 0.9 * mover.lift / max(min(mover.steepest, 4.0), 1.0))
