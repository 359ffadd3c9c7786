"""What a few poses need after blending: lags of flips, masks in model space, and inertial offsets."""

from engine_plugin.kernels.groups import own_group
from engine_plugin.kernels.playback.blending import blend_pose
from engine_plugin.kernels.playback.control import share_out
from engine_plugin.kernels.playback.flips import add_lags, flips_at, follow_flips
from engine_plugin.kernels.playback.inertia import GLANCE, add_offset, measure_offset, offset_at
from engine_plugin.kernels.playback.keys import find_keys
from engine_plugin.kernels.playback.model_masks import hold_masks
from engine_plugin.kernels.records import (
    ALLOCATE,
    CharacterRow,
    PlayerRecord,
    player_at,
    rig_at,
    skeleton_at,
    track_at,
)
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.types import Address, Rows


@compiled
def _correct(player: PlayerRecord, skeleton: Address, clock: float) -> None:
    if player.flips:
        add_lags(player, skeleton_at(skeleton))
    hold_masks(player, skeleton)
    if player.offset:
        add_offset(offset_at(player.offset), skeleton_at(skeleton), clock)


@inlined
def _has_model_mask(player: PlayerRecord) -> bool:
    address = player.first
    while address and not track_at(address).in_model:
        address = track_at(address).next
    return address != 0


@kernel
def correct_poses(characters: Rows[CharacterRow]) -> bool:
    """Serves the rows that want `attention`. True if any of them needs a FlipsRecord first."""
    waiting = False
    for row in range(len(characters)):
        if characters[row].attention == 0:
            continue
        player, skeleton = player_at(characters[row].player), skeleton_at(characters[row].skeleton)
        if player.opposed and player.flips == 0:
            characters[row].attention, waiting = ALLOCATE, True
            continue
        if player.flips:
            follow_flips(player, skeleton)
        _correct(player, characters[row].skeleton, player.clock)
        # What changes with time alone must be blended again, even if the tracks stand still.
        player.changed = player.offset != 0 or (player.flips != 0 and flips_at(player.flips).groups != 0)
        player.corrected = player.changed or _has_model_mask(player)
        characters[row].attention, skeleton.edited = 0, False
    return waiting


@kernel
def glance(address: Address, skeleton_address: Address, poses: Address, offset: Address) -> None:
    """Writes a player's whole pose now and a moment ahead to `poses`, by way of a spare skeleton.

    With an `offset` that holds the pair from before a cut, it then makes that the difference.
    """
    player, skeleton = player_at(address), skeleton_at(skeleton_address)
    rig = rig_at(skeleton.rig)
    share_out(player)
    for moment in range(2):
        skeleton.pose = poses + 4 * rig.pose_size * moment
        find_keys(player)
        blend_pose(player, skeleton, 0.0, skeleton.pose)
        _correct(player, skeleton_address, player.clock + moment * GLANCE)
        for group in range(rig.groups):
            own_group(skeleton, group)
        address = player.first
        while address:
            track = track_at(address)
            ahead = track.time + GLANCE * (-track.speed if track.backwards else track.speed)
            # The first pass moves the time ahead, and the second puts it back.
            track.travel, track.time = (
                track.time,
                track.travel if moment else min(max(ahead, 0.0), track.duration),
            )
            address = track.next
    player.stale = True
    if offset:
        measure_offset(offset_at(offset), rig, poses)
