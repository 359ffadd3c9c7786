"""What a clip's name says of it."""

import re

from engine_plugin.assets.clip import Clip

IDLE = {"idle", "idling", "stand", "standing", "breathe", "breathing", "survey"}
WALK = {"walk", "walking"}
RUN = {"run", "running", "jog", "jogging", "sprint", "trot", "gallop", "canter"}
GAIT = WALK | RUN | {"strafe", "sidestep", "swim", "swimming", "slither", "crawl", "move"}
# These leave a clip the plain one.
PLAIN = {"loop", "cycle", "anim", "animation", "armature", "in", "place", "a", "fwd", "forward", "forwards"}
PLAIN |= {"back", "backward", "backwards", "left", "right"}


def words_of(clip: Clip) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", clip.name.split("|")[-1])}
