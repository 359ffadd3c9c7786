"""The lights, the fog and the background of a world, with our defaults for what it lacks."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from engine_plugin.assets.panorama import Panorama
from engine_plugin.assets.quaternions import normalize
from engine_plugin.components.ambient_light import AmbientLight
from engine_plugin.components.directional_light import DirectionalLight
from engine_plugin.components.environment import Environment
from engine_plugin.components.fog import HAZE, Fog
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.sky import Sky
from engine_plugin.components.transform import Transform
from engine_plugin.kernels.render.lamps import LampRow
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.render.ambience import Ambience, ambience_of
from engine_plugin.render.lamps import LampTable
from engine_plugin.render.lights import (
    DEFAULT_AMBIENT,
    DEFAULT_SUNS,
    MOST_LIGHTS,
    Sun,
    choose_suns,
    total_ambient,
)
from engine_plugin.world.component_table import EntitiesWith
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo

_KINDS = DirectionalLight, AmbientLight, Fog, Sky, Environment
TABLES: tuple[Any, ...] = (*map(EntitiesWith, _KINDS), LampTable)
_NO_FOG = Fog(HAZE)


class Surroundings(NamedTuple):
    suns: list[Sun]
    ambient: list[list[float]]  # From above, and from below.
    lamps: Rows[LampRow]
    ambience: Ambience
    is_toned: bool  # There is an Environment.
    fog: Fog | None
    sky: (
        Panorama | Sequence[Sequence[float]] | None
    )  # The latter are the colours of the horizon and the zenith.
    time: float


def surroundings_of(world: WorldIndex, time: float) -> Surroundings:
    suns, ambient, fogs, skies, environments, lamps = map(world.shared, TABLES)
    fog = fogs[max(fogs)].components[Fog] if fogs else None
    environment = environments[max(environments)].components[Environment] if environments else None
    colors: Any = None
    if skies:
        sky = skies[max(skies)].components[Sky]
        horizon = sky.horizon or (fog or _NO_FOG).color
        colors = horizon, sky.zenith or horizon
    image = environment and environment.image
    is_lit_around = bool(environment and (image or colors))

    own = [_sun_of(info) for info in suns.values()] or list(_carried_suns(lamps.with_suns))
    fill = [info.components[AmbientLight] for info in ambient.values()]
    is_default = not (fill or is_lit_around)
    return Surroundings(
        choose_suns(own) if own or lamps.own or is_lit_around else DEFAULT_SUNS,
        total_ambient(DEFAULT_AMBIENT if is_default else fill),
        lamps.table.rows,
        ambience_of(environment, colors, is_default),
        environment is not None,
        fog,
        image if environment and image and environment.background else colors,
        time,
    )


def _sun_of(info: EntityInfo) -> Sun:
    at = info.components.get(Transform)
    return Sun(info.components[DirectionalLight], -at.forward if at else DEFAULT_SUNS[0].toward)


def _carried_suns(carriers: dict[int, EntityInfo]) -> Iterator[Sun]:
    """Those of models. A crowd of one such model is lit as one of them is."""
    for info in carriers.values():
        assert info.mesh is not None
        model, skeleton, at = info.mesh.model, info.components.get(Skeleton), info.components.get(Transform)
        posed = skeleton if skeleton and info.skeleton else model.rig.rest_pose
        for light in [light for light in model.lights if light.kind == "directional"][:MOST_LIGHTS]:
            toward = (at.matrix if at else np.eye(4))[:3, :3] @ posed.joint_matrix(light.joint)[:3, 2]
            yield Sun(DirectionalLight(light.color, min(light.intensity, 1e6)), normalize(toward))
        return
