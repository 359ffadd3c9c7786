"""Moves a clip's channels to another rig by joint name."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from engine_plugin.assets.curves import Channel
from engine_plugin.assets.errors import ModelError, UnknownNameError
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig, matcher_of


def match_joints(source: Rig, target: Rig, wanted: list[int]) -> dict[int, int]:
    """Source index to target index, for those `wanted` joints that the target has."""
    matches = {}
    for joint in wanted:
        name = source.names[joint]
        # `spine_02` must not take `spine` or `spine_01` from a source joint that fits it better.
        mutual = [
            candidate
            for candidate in matcher_of(target).candidates(name, renumbered=True)
            if matcher_of(source).candidates(target.names[candidate], renumbered=True) == [joint]
        ]
        found = matcher_of(target).only(name, mutual)
        if found is not None:
            matches[joint] = found
    return matches


def shared_joints(source: Rig, target: Rig) -> dict[int, int]:
    """`match_joints` for all joints, without those whose names are ambiguous."""

    def match() -> dict[int, int]:
        matches: dict[int, int] = {}
        for joint in range(len(source)):
            with suppress(UnknownNameError):
                matches |= match_joints(source, target, [joint])
        return matches

    return derived(source, ("shared joints", target.names), match)


def morph_channels(keys: Sequence[Channel], source: Rig, rig: Rig) -> list[Channel]:
    """The channels of those morphs that `rig` has too."""
    morphs = [channel for channel in keys if channel.path == "morph"]
    return [c._replace(target=index) for c in morphs for index in match_morph(source, rig, int(c.target))]


def lost_morphs(keys: Sequence[Channel], source: Rig, rig: Rig) -> list[str]:
    """The names of the morphs that these keys show and that `rig` lacks."""
    shown = [int(c.target) for c in keys if c.path == "morph" and np.any(c.values)]
    return list(dict.fromkeys(source.morphs[m].name for m in shown if not match_morph(source, rig, m)))


def bind_channels(
    name: str, keys: Sequence[Channel], source: Rig, rig: Rig
) -> tuple[list[Channel], tuple[str, ...]]:
    """The channels of clip `name` that `rig` has a place for, and the names of the others."""
    keyed = sorted({int(channel.target) for channel in keys if channel.path != "morph"})
    joints = match_joints(source, rig, keyed)
    unmatched = [source.names[joint] for joint in keyed if joint not in joints]
    channels = []
    for channel in keys:
        target = int(channel.target)
        if channel.path != "morph":
            found = [joints[target]] if target in joints else []
        else:
            found = match_morph(source, rig, target)
            if not found:
                unmatched.append(source.morphs[target].name)
        channels += [channel._replace(target=index) for index in found]
    if keys and not channels:
        raise ModelError(
            f"clip {name!r} keys nothing that this rig has (it keys {', '.join(unmatched[:3])}, ...). "
            "For a humanoid with other joint names, use retarget(clip, rig)"
        )
    return channels, tuple(unmatched)


def match_morph(source: Rig, target: Rig, index: int) -> list[int]:
    """The morph of the same name on the mesh of the same name, else on every mesh."""
    name, joint, _ = source.morphs[index]
    named = [i for i, morph in enumerate(target.morphs) if morph.name == name]
    return [i for i in named if target.names[target.morphs[i].joint] == source.names[joint]] or named
