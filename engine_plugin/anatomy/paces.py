"""How fast a body gets about."""

import math
from typing import NamedTuple

from engine_plugin.anatomy.anatomy import is_creature, is_humanoid
from engine_plugin.anatomy.build import build_of
from engine_plugin.anatomy.humanoid import figure_of
from engine_plugin.assets.rig import Rig

_LEG, _WALK, _RUN = 0.85, 1.4, 4.0  # A person's, in metres and seconds.


class Paces(NamedTuple):
    """The metres a second of an easy walk and a run. They grow with the square root of the leg's length."""

    walk: float
    run: float


def paces_of(rig: Rig) -> Paces:
    leg = figure_of(rig).leg_length if is_humanoid(rig) else build_of(rig).unit if is_creature(rig) else _LEG
    return Paces(_WALK * math.sqrt(leg / _LEG), _RUN * math.sqrt(leg / _LEG))
