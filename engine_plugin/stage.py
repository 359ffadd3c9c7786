"""The order of a tick."""

from enum import IntEnum


class Stage(IntEnum):
    """esper priorities, first to last. All are below 0, so a game's own processors run first by default.

    A processor added at a stage after `install` runs right after ours.
    """

    CONTROL = -100  # state machines and blend spaces choose tracks
    SAMPLING = -200  # clocks advance, and tracks find their keys
    BLENDING = -300  # tracks mix into the local pose
    PROCEDURAL = -400  # layers, and the game's own systems, edit that pose
    HIERARCHY = -500  # the pose becomes a skinning palette
    CONSTRAINTS = -600  # the game's late edits
    ATTACHMENTS = -700  # entities follow joints
    EVENTS = -800  # handlers run, and see this tick's pose
    PALETTE_UPLOAD = -900  # palettes gather in one texture
    RENDER = -1000  # batches form for `Plugin.draw`
