"""Which parts a file hides, and which it switches on and off in its clips."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Flags, Floats
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.limits import MAX_NESTING, check_limit
from engine_plugin.assets.mesh import ALWAYS, MaterialMorph, Mesh, material_morphs, with_material_morphs


def switch_channel(morph: int, times: Floats, values: Floats | Flags) -> Channel:
    """Any value but 0 shows a node."""
    return Channel(morph, "morph", times, 1.0 * (np.abs(values) > 1e-6), "step")


class Showing(NamedTuple):
    """When the parts on a node are drawn."""

    is_hidden: bool = False
    switches: tuple[int, ...] = ()
    detail: tuple[float, float] = ALWAYS

    def of(self, mesh: Mesh) -> Mesh:
        if self == Showing():
            return mesh
        own = (MaterialMorph(morph, "visible", (0.0,) * 4) for morph in self.switches)
        mesh = with_material_morphs(mesh, [*material_morphs(mesh), *own])
        return replaced(mesh, hidden=self.is_hidden, detail=self.detail)


def inherited(
    order: Iterable[int],
    parents: Sequence[int],
    hidden: set[int],
    switches: Mapping[int, int],
    details: Mapping[int, tuple[float, float]],
) -> dict[int, Showing]:
    """For each node, parents first. A switch or a level of detail overrules the node's own `hidden`."""
    found = {-1: Showing()}
    for node in order:
        above = found[parents[node]]
        own = (*above.switches, switches[node]) if node in switches else above.switches
        check_limit(len(own), MAX_NESTING, "nodes with visibility keys, one within another")
        is_hidden = above.is_hidden or (node in hidden and node not in switches and node not in details)
        found[node] = Showing(is_hidden, own, details.get(node, above.detail))
    return found


def named_apart(meshes: Sequence[Mesh]) -> list[Mesh]:
    """Parts of one name hide together, so a hidden part cannot share its name with one that shows."""
    shown = {mesh.name for mesh in meshes if not mesh.hidden}
    return [replaced(m, name=f"{m.name}.hidden") if m.hidden and m.name in shown else m for m in meshes]
