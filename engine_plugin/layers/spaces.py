"""The spaces in which a game reads and writes joints."""

from typing import Literal, TypeAlias

from engine_plugin.assets.errors import unknown_name
from engine_plugin.kernels import joints

Space: TypeAlias = Literal["parent", "model", "world"]
TurnSpace: TypeAlias = Literal["joint", "parent", "character", "model", "world"]

READ_SPACES = {"parent": joints.PARENT_SPACE, "model": joints.MODEL_SPACE, "world": joints.WORLD_SPACE}
TURN_SPACES = {"joint": joints.JOINT_SPACE, "character": joints.MODEL_SPACE, **READ_SPACES}


def space_code(space: str, known: dict[str, int]) -> int:
    if space not in known:
        raise unknown_name("space", space, known)
    return known[space]
