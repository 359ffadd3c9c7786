"""Everything that one call of `Plugin.draw` submits."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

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

FRAME_VECTORS = 21  # shaders/frame.glsl names them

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
    uniforms = frame_uniforms(view, around)
    blended_rows, blended = blended_runs(draw_list, seen.rows, len(seen.rows), view.forward)
    rows, shadows, resolution = [seen.rows, blended_rows], [], 0
    if len(seen.rows) and around.suns and around.suns[0].light.shadows:
        sun = around.suns[0]
        resolution = min(sun.light.shadow_resolution, largest_texture)
        uniforms[12:15, :3], uniforms[18, 3] = light_axes(sun), resolution
        for index, cascade in enumerate(fit_cascades(view, sun, seen, draw_list.typical_size, resolution)):
            uniforms[15 + index], uniforms[18 + index, :3] = cascade.placement, (*cascade.fade, cascade.texel)
            casters = (
                seen.rows[:0] if cascade.planes is None else draw_list.cull(cascade.planes, casters=True).rows
            )
            shadows.append((cascade, solid_runs(draw_list, casters, sum(map(len, rows)), SHADOW_ALPHA)))
            rows.append(casters)
    instances = draw_list.instances(np.concatenate(rows) if shadows or blended else seen.rows, view.eye)
    solid = solid_runs(draw_list, seen.rows, 0, SOLID_ALPHA)
    return Frame(view, uniforms, instances, solid, blended, shadows, resolution, _sky_colors(around))


def frame_uniforms(view: View, around: Surroundings) -> Singles:
    vectors = [[0.0] * 4] * FRAME_VECTORS
    vectors[0], vectors[1] = [*view.eye.tolist(), 0], [*view.forward.tolist(), view.is_perspective]
    if fog := around.fog:
        vectors[2] = [*cast(Any, fog.color), 0]
        vectors[3] = [fog.start, 1 / max(fog.end - fog.start, 1e-6 * abs(fog.end), 1e-18), 0, 0]
    vectors[4:6] = [[*color, 0] for color in total_ambient(around.ambient)]
    for index, sun in enumerate(around.suns):
        vectors[6 + index], vectors[9 + index] = [*sun.toward.tolist(), 0], [*sun.color, 0]
    return np.array(vectors, dtype=np.float32)


def _sky_colors(around: Surroundings) -> tuple[Any, Any] | None:
    if around.sky is None:
        return None
    horizon = around.sky.horizon or (around.fog or _NO_FOG).color
    return horizon, around.sky.zenith or horizon
