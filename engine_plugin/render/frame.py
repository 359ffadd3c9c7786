"""Everything that one call of `Plugin.draw` submits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.panorama import Panorama
from engine_plugin.kernels.runtime.types import Singles
from engine_plugin.render.ambience import Ambience
from engine_plugin.render.cascades import Cascade, fit_cascades, light_axes
from engine_plugin.render.draw_list import DrawList, Seen
from engine_plugin.render.lamps import LampFace, choose_lamps
from engine_plugin.render.runs import SHADOW_ALPHA, SOLID_ALPHA, Run, blended_runs, solid_runs
from engine_plugin.render.surroundings import Surroundings
from engine_plugin.render.view import View
from engine_plugin.shaders.blocks import FRAME

_LIFT = 0.6  # The texels by which shadows.glsl lifts a surface clear of its own shadow, at the least.


class DrawStats(NamedTuple):
    """What the latest `Plugin.draw` did."""

    drawn: int = 0  # entities
    culled: int = 0  # entities that were out of view or invisible
    draw_calls: int = 0  # for models, apart from shadows
    shadow_draw_calls: int = 0
    triangles: int = 0  # apart from shadows


class ShadowMaps(NamedTuple):
    resolution: int
    layers: list[tuple[Floats, list[Run]]]  # Each has its matrix to clip space, and its casters.


@dataclass
class Frame:
    view: View
    uniforms: Singles
    instances: Singles
    solid: list[Run]
    blended: list[Run]
    ambience: Ambience
    features: tuple[str, ...] = ()  # The defines that all lit materials get.
    lamps: Singles | None = None
    shadows: ShadowMaps | None = None
    lamp_shadows: ShadowMaps | None = None
    sky: Panorama | Sequence[Sequence[float]] | None = None


def build_frame(
    draw_list: DrawList, view: View, seen: Seen, around: Surroundings, largest_texture: int
) -> Frame:
    blended_rows, blended = blended_runs(draw_list, seen.rows, len(seen.rows), view.forward)
    rows, values, shadows, lamp_shadows = [seen.rows, blended_rows], dict[str, Any](), None, None

    def casters(one: Cascade | LampFace) -> tuple[Floats, list[Run]]:
        own = draw_list.coarsened(_LIFT * one.texel) if isinstance(one, Cascade) else draw_list
        found = seen.rows[:0] if one.planes is None else own.cull(one.planes, casters=True).rows
        rows.append(found)
        return one.matrix, solid_runs(own, found, sum(map(len, rows[:-1])), SHADOW_ALPHA)

    if len(seen.rows) and around.suns and around.suns[0].light.shadows:
        sun = around.suns[0]
        resolution = min(sun.light.shadow_resolution, largest_texture)
        cascades = fit_cascades(view, sun, seen, draw_list.typical_size, resolution)
        values = {
            "shadow_axis": light_axes(sun),
            "shadow_resolution": resolution,
            "cascade_placement": [cascade.placement for cascade in cascades],
            "cascade_fade": [cascade.fade for cascade in cascades],
            "cascade_texel": [cascade.texel for cascade in cascades],
        }
        shadows = ShadowMaps(resolution, list(map(casters, cascades)))
    lamps = choose_lamps(around.lamps, view, largest_texture) if len(around.lamps) else None
    if lamps and lamps.may_shadow:
        lamp_shadows = ShadowMaps(lamps.resolution, list(map(casters, lamps.faces)))
    features = {
        "SHADOWS": shadows,
        "LAMPS": lamps,
        "LAMP_SHADOWS": lamp_shadows,
        "ENVIRONMENT": around.is_toned,
    }
    return Frame(
        view,
        frame_uniforms(view, around, **values),
        draw_list.instances(np.concatenate(rows) if len(rows) > 2 or blended else seen.rows, view.eye),
        solid_runs(draw_list, seen.rows, 0, SOLID_ALPHA),
        blended,
        around.ambience,
        tuple(name for name, present in features.items() if present),
        lamps.uniforms if lamps else None,
        shadows,
        lamp_shadows,
        around.sky,
    )


def frame_uniforms(view: View, around: Surroundings, **values: Any) -> Singles:
    values["camera_position"], values["camera_forward"] = view.eye.tolist(), view.forward.tolist()
    values["is_perspective"] = view.is_perspective
    values["view_height"], values["time"] = 2 / (abs(float(view.projection[1, 1])) or 1), around.time
    if fog := around.fog:
        values["fog_color"], values["fog_start"] = fog.color, fog.start
        values["fog_per_unit"] = 1 / max(fog.end - fog.start, 1e-6 * abs(fog.end), 1e-18)
    values["ambient_above"], values["ambient_below"] = around.ambient
    values["to_light"] = [sun.toward.tolist() for sun in around.suns]
    values["light_color"] = [sun.color for sun in around.suns]
    return np.array(FRAME.floats(values), dtype=np.float32)
