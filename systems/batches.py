"""Groups a world's skeletons by rig, for a game's own processors."""

import numpy as np

from engine_plugin.assets.rig import Rig
from engine_plugin.components.skeleton_batch import SkeletonBatch
from engine_plugin.systems.reporting import installed
from engine_plugin.systems.scene import Actor, Scene


class _Batches:
    """Keeps the batches of each query until a character comes, goes or changes."""

    def __init__(self, scene: Scene) -> None:
        self._actors: dict[int, Actor] = {}
        self._found: dict[tuple[type, ...], list[SkeletonBatch]] = {}
        scene.subscribe(self)

    def actor_changed(self, entity: int, actor: Actor | None) -> None:
        if self._actors.pop(entity, None):
            self._found.clear()
        if actor and actor.skeleton:
            self._actors[entity] = actor
            self._found.clear()

    def having(self, kinds: tuple[type, ...]) -> list[SkeletonBatch]:
        if kinds not in self._found:
            by_rig: dict[Rig, list[Actor]] = {}
            wanted = set(kinds)
            for _, actor in sorted(self._actors.items()):
                if actor.skeleton and wanted <= actor.components.keys():
                    by_rig.setdefault(actor.skeleton._rig, []).append(actor)
            self._found[kinds] = [_batch(rig, actors) for rig, actors in by_rig.items()]
        return list(self._found[kinds])


def _batch(rig: Rig, actors: list[Actor]) -> SkeletonBatch:
    skeletons = np.array([actor.skeleton._address for actor in actors if actor.skeleton], np.int64)
    transforms = np.array([actor.transform._address if actor.transform else 0 for actor in actors], np.int64)
    return SkeletonBatch(rig, [actor.entity for actor in actors], skeletons, transforms, actors)


def skeleton_batches(*component_types: type) -> list[SkeletonBatch]:
    """One batch for each rig in the current world, of the entities that also have all these components.

    Call it in every tick: it costs next to nothing until a character comes or goes.
    """
    for kind in component_types:
        if not isinstance(kind, type):
            raise TypeError(f"skeleton_batches takes component classes, not {kind!r}")
    reporting = installed()
    if reporting is None:
        raise RuntimeError("call install() in this esper world before skeleton_batches()")
    reporting.scene.refresh()
    return reporting.scene.shared(_Batches).having(component_types)
