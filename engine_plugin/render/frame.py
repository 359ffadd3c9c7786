"""Everything that one call of `Plugin.draw` submits."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from engine_plugin.components.ambient_light import AmbientLight
from engine_plugin.components.fog import HAZE, Fog
from engine_plugin.components.sky import Sky
from engine_plugin.kernels.runtime.types import Singles
from engine_plugin.render.cascades import Cascade, fit_cascades, light_axes
from engine_plugin.render.draw_list import DrawList, Seen
from engine_plugin.render.lights import Sun, total_ambient
from engine_plugin.render.runs import SHADOW_ALPHA, SOLID_ALPHA, Run, blended_runs, solid_runs
from engine_plugin.render.view import View
from engine_plugin.shaders.blocks import FRAME

_NO_FOG = Fog(HAZE)


class DrawStats(NamedTuple):
    """What the latest `Plugin.draw` did."""

    drawn: int = 0  # entities
    culled: int = 0  # entities that were out of view or invisible
    draw_calls: int = 0  # for models, apart from shadows
    shadow_draw_calls: int = 0
    triangles: int = 0  # apart from shadows


class Surroundings(NamedTuple):
    suns: list[Sun]
    ambient: list[AmbientLight]
    fog: Fog | None
    sky: Sky | None


@dataclass
class Frame:
    view: View
    uniforms: Singles
    instances: Singles
    solid: list[Run]
    blended: list[Run] = field(default_factory=list)
    shadows: list[tuple[Cascade, list[Run]]] = field(default_factory=list)
    shadow_resolution: int = 0
    sky: tuple[Any, Any] | None = None  # the colours of the horizon and the zenith


def build_frame(
    draw_list: DrawList, view: View, seen: Seen, around: Surroundings, largest_texture: int
) -> Frame:
    for_shadows: dict[str, Any] = {}
    blended_rows, blended = blended_runs(draw_list, seen.rows, len(seen.rows), view.forward)
    rows, shadows, resolution = [seen.rows, blended_rows], [], 0
    if len(seen.rows) and around.suns and around.suns[0].light.shadows:
        sun = around.suns[0]
        resolution = min(sun.light.shadow_resolution, largest_texture)
        cascades = fit_cascades(view, sun, seen, draw_list.typical_size, resolution)
        for_shadows = {
            "shadow_axis": light_axes(sun),
            "shadow_resolution": resolution,
            "cascade_placement": [cascade.placement for cascade in cascades],
            "cascade_fade": [cascade.fade for cascade in cascades],
            "cascade_texel": [cascade.texel for cascade in cascades],
        }
        for cascade in cascades:
            casters = (
                seen.rows[:0] if cascade.planes is None else draw_list.cull(cascade.planes, casters=True).rows
            )
            shadows.append((cascade, solid_runs(draw_list, casters, sum(map(len, rows)), SHADOW_ALPHA)))
            rows.append(casters)
    instances = draw_list.instances(np.concatenate(rows) if shadows or blended else seen.rows, view.eye)
    solid = solid_runs(draw_list, seen.rows, 0, SOLID_ALPHA)
    uniforms = frame_uniforms(view, around, **for_shadows)
    return Frame(view, uniforms, instances, solid, blended, shadows, resolution, _sky_colors(around))


def frame_uniforms(view: View, around: Surroundings, **values: Any) -> Singles:
    values["camera_position"], values["camera_forward"] = view.eye.tolist(), view.forward.tolist()
    values["is_perspective"] = view.is_perspective
    if fog := around.fog:
        values["fog_color"], values["fog_start"] = fog.color, fog.start
        values["fog_per_unit"] = 1 / max(fog.end - fog.start, 1e-6 * abs(fog.end), 1e-18)
    values["ambient_above"], values["ambient_below"] = total_ambient(around.ambient)
    values["to_light"] = [sun.toward.tolist() for sun in around.suns]
    values["light_color"] = [sun.color for sun in around.suns]
    return np.array(FRAME.floats(values), dtype=np.float32)


def _sky_colors(around: Surroundings) -> tuple[Any, Any] | None:
    if around.sky is None:
        return None
    horizon = around.sky.horizon or (around.fog or _NO_FOG).color
    return horizon, around.sky.zenith or horizon
