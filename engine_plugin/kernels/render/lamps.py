"""Places point and spot lights in the world, and finds those that reach into a view."""

import math

from engine_plugin.kernels.algebra import UP, direction, minus, norm, place, plus, world_placement
from engine_plugin.kernels.joints import to_model
from engine_plugin.kernels.render.records import look_at
from engine_plugin.kernels.runtime.compiling import kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Rows

# A placed lamp: the three vectors that shaders/lamps.glsl reads, and then what the choice among them goes by.
PLACE, COLOR, CONE, IMPORTANCE, RESOLUTION, LAMP_FLOATS = 0, 4, 8, 12, 13, 14
_FAINTEST = 0.002  # Without a range, a lamp ends where it is this faint.


@record
class LampRecord(Record):
    color_x: float
    color_y: float
    color_z: float
    intensity: float
    range: float  # With 0, it goes by the intensity.
    radius: float
    offset_x: float
    offset_y: float
    offset_z: float
    ahead: float  # The sign of the z along which a spot shines, or 0 for a point light.
    inner_angle: float
    angle: float
    shadows: bool
    shadow_resolution: int


@record
class LampRow(Record):
    lamp: Address
    transform: Address
    skeleton: Address  # These three are for a light of a model's own.
    joint: int
    look: Address


lamp_at = accessor(LampRecord)


@kernel
def place_lamps(rows: Rows[LampRow], planes: Doubles, eye: Doubles, placed: Doubles) -> bool:
    """Places are relative to `eye`.

    A lamp outside the planes has importance 0. Returns whether any has shadows.
    """
    any_shadows = False
    for index in range(len(rows)):
        row, out = rows[index], placed[LAMP_FLOATS * index :]
        lamp, world = lamp_at(row.lamp), world_placement(row.transform)
        offset = lamp.offset_x, lamp.offset_y, lamp.offset_z
        at = place(world, to_model(row.skeleton, row.joint, offset))
        tip = place(world, to_model(row.skeleton, row.joint, plus(offset, (0.0, 0.0, 1.0), lamp.ahead)))
        strength = lamp.intensity * max(lamp.color_x, lamp.color_y, lamp.color_z)
        reach = max(lamp.range if lamp.range else math.sqrt(strength / _FAINTEST), 2 * lamp.radius)
        is_seen = norm(at) < 1e18 and not (row.look and look_at(row.look).invisible)
        for p in range(0, len(planes), 4):
            normal = planes[p], planes[p + 1], planes[p + 2]
            height = normal[0] * at[0] + normal[1] * at[1] + normal[2] * at[2] + planes[p + 3]
            is_seen = is_seen and height > -reach * norm(normal)
        away = minus(at, (eye[0], eye[1], eye[2]))
        out[PLACE], out[PLACE + 1], out[PLACE + 2] = away
        out[PLACE + 3], out[COLOR + 3] = reach, lamp.radius
        out[COLOR], out[COLOR + 1] = lamp.color_x * lamp.intensity, lamp.color_y * lamp.intensity
        out[COLOR + 2] = lamp.color_z * lamp.intensity
        edge = math.cos(lamp.angle)
        slope = 1 / max(math.cos(lamp.inner_angle) - edge, 1e-3) if lamp.ahead else 0.0
        x, y, z = direction(minus(tip, at), UP)
        out[CONE], out[CONE + 1], out[CONE + 2] = slope * x, slope * y, slope * z
        out[CONE + 3] = -edge * slope if lamp.ahead else 1.0
        out[IMPORTANCE] = strength / (norm(away) + lamp.radius) ** 2 if is_seen else 0.0
        out[RESOLUTION] = lamp.shadow_resolution * lamp.shadows
        any_shadows |= lamp.shadows
    return any_shadows
