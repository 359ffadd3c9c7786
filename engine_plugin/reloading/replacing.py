"""Gives the components of a world another model, and keeps their state."""

from collections.abc import Iterator
from typing import Any

from engine_plugin.assets.clip import Clip
from engine_plugin.assets.model import Model
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.mesh_collider import MeshCollider
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.ecs.component import apply_settings, core_of, settings_of, take_core
from engine_plugin.ecs.database import Components
from engine_plugin.playback.saving import load_mixer, save_mixer


class Replacement:
    def __init__(self, old: Model, new: Model) -> None:
        self._old, self._new = old, new
        self._pairs: list[tuple[Any, Any]] = []
        self.entities: set[int] = set()  # Those that it changes.
        self.lost: set[str] = set()  # What entities have used, and the new model lacks.

    def prepare(self, entity: int, components: Components) -> None:
        """Makes new components for those of an entity that use the old model. It changes nothing yet."""
        try:
            pairs = list(self._twins(components))
        except (ValueError, LookupError) as error:
            raise ValueError(f"entity {entity}: {error}") from None
        self._pairs += pairs
        if pairs:
            self.entities.add(entity)

    def apply(self) -> None:
        for component, twin in self._pairs:
            take_core(component, twin)

    def _twins(self, components: Components) -> Iterator[tuple[Any, Any]]:
        old, new, mesh = self._old, self._new, components.get(SkinnedMesh)
        skeleton, collider = components.get(Skeleton), components.get(MeshCollider)
        if mesh and (mesh.model is old or any(one.source[0] is old for one in core_of(mesh).worn.values())):
            yield mesh, self._mesh(mesh)
        if skeleton and (mesh.model is old if mesh else skeleton.rig is old.rig is not new.rig):
            yield skeleton, Skeleton(new.rig)
            if player := components.get(AnimationPlayer):
                yield player, self._player(player)
        if collider and collider.model is old:
            yield collider, MeshCollider(new, layers=collider.layers)

    def _mesh(self, mesh: SkinnedMesh) -> SkinnedMesh:
        twin = SkinnedMesh(self._new if mesh.model is self._old else mesh.model)
        settings, state, own = settings_of(mesh), mesh.get_state(), set(twin.parts)
        offered, worn = {part.name for part in self._new.meshes}, {}
        for name, (other, part, joint, replaces) in settings["worn"].items():
            if other is not self._old or self._has(offered, part, "part"):
                worn[name] = (
                    self._new if other is self._old else other,
                    part,
                    joint,
                    own.intersection(replaces),
                )
        parts = own | worn.keys()
        materials = {
            part: one for part, one in settings["materials"].items() if self._has(parts, part, "part")
        }
        apply_settings(twin, settings | {"worn": worn, "materials": materials})
        places = {morph[:1]: place for place, morph in enumerate(twin.model.rig.morphs)}
        held = ((mesh.model.rig.morphs[morph][:1], weight) for morph, weight in state["morphs"])
        state["morphs"] = [(places[morph], weight) for morph, weight in held if morph in places]
        state["hidden"] = sorted(parts.intersection(state["hidden"]) | twin.hidden.difference(mesh.parts))
        state["taken_off"] = sorted(own.intersection(state["taken_off"]))
        state["part_tints"] = [tint for tint in state["part_tints"] if self._has(parts, tint[0], "part")]
        if state["weights_per_vertex"] == SkinnedMesh(mesh.model).weights_per_vertex:
            state["weights_per_vertex"] = twin.weights_per_vertex
        twin.set_state(state)
        return twin

    def _player(self, player: AnimationPlayer) -> AnimationPlayer:
        rig, is_whole = self._new.rig, player.clips is self._old.clips
        twin = AnimationPlayer(self._new.clips if is_whole else filter(None, map(self._clip, player.clips)))
        state, is_same_rig = save_mixer(core_of(player), self._clip), rig.matches(self._old.rig)

        def fits(cue: dict[str, Any] | None) -> bool:
            if cue is None:
                return True
            has_joints = all(self._has(rig.names, joint, "joint") for joint in cue["mask"] or ())
            return bool(cue["clip"] and has_joints and (is_same_rig or isinstance(cue["additive"], bool)))

        tracks = [track for track in state["tracks"] if fits(track["cue"])]
        for track in tracks:
            track["queue"] = [item for item in track["queue"] if fits(item["cue"])]
        if len(tracks) < len(state["tracks"]):
            places = {id(track): place for place, track in enumerate(tracks)}
            moved = {None: None} | {
                old: places.get(id(track), -1) for old, track in enumerate(state["tracks"])
            }
            lost = [track["cue"]["slot"] for track in state["tracks"] if id(track) not in places]
            keys = {slot[0] for slot in lost if slot}  # The controllers that started these start again.
            state["changes"] = [[moved[old], *rest] for old, *rest in state["changes"] if moved[old] != -1]
            state["started"] = {kind: key for kind, key in state["started"].items() if key not in keys}
            state["tracks"] = tracks
        core_of(twin).rig = rig
        load_mixer(
            core_of(twin), state if is_same_rig else state | {"offset": None, "flips": None}, lambda c: c
        )
        return twin

    def _clip(self, clip: Clip) -> Clip | None:
        if clip not in self._old.clips:
            return clip if clip.rig.matches(self._new.rig) else clip.bind(self._new.rig)
        return self._new.clips[clip.name] if self._has(self._new.clips.names, clip.name, "clip") else None

    def _has(self, names: Any, name: str, kind: str) -> bool:
        if name not in names:
            self.lost.add(f"the {kind} {name!r}")
        return name in names
