"""The parts of a body, whatever its kind."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from engine_plugin.anatomy.creature import Chain, Parts, find_parts
from engine_plugin.anatomy.figure import TRUNK
from engine_plugin.anatomy.humanoid import figure_of, role_joints
from engine_plugin.anatomy.limbs import PARTS, SIDES
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import Immutable, derived
from engine_plugin.assets.rig import Rig


class Leg(tuple[str, ...]):
    """The names of a leg's joints, from the hip to the foot.

    `name` is "left" or "right" on two legs, such as "left_front" or "right_hind" on four, and "left_1" and so
    on from the front on more.
    """

    name: str

    @property
    def foot(self) -> str:
        return self[-1]


class Anatomy(Immutable):
    """The legs, spine, neck, head, tails and wings of any creature, by joint name.

    A prop or vehicle has none. Legs and wings come in pairs from the front to the back, left first. The spine
    runs from the back to the front, the neck on to the `head`, and a tail or wing out to its tip.
    `rig.with_anatomy` corrects any of it.
    """

    legs: tuple[Leg, ...]
    spine: tuple[str, ...]
    neck: tuple[str, ...]
    head: str | None
    tails: tuple[tuple[str, ...], ...]
    wings: tuple[tuple[str, ...], ...]
    forward: Floats

    def __init__(self, rig: Rig) -> None:
        def named(chain: Chain) -> tuple[str, ...]:
            return tuple(rig.names[joint] for joint in chain)

        parts = parts_of(rig)
        self.legs = tuple(Leg(named(leg)) for leg in parts.legs)
        for leg, name in zip(self.legs, leg_names(len(parts.legs)), strict=True):
            leg.name = name
        self.spine, self.neck = named(parts.spine), named(parts.neck)
        self.head = None if parts.head is None else rig.names[parts.head]
        self.tails, self.wings = tuple(map(named, parts.tails)), tuple(map(named, parts.wings))
        self.forward = parts.forward

    def __repr__(self) -> str:
        counts = f"{len(self.legs)} legs, {len(self.tails)} tails, {len(self.wings)} wings"
        return f"<Anatomy: {counts}, head {self.head!r}>"


def leg_names(count: int) -> tuple[str, ...]:
    rows = {2: [""], 4: ["_front", "_hind"]}.get(count) or [f"_{row + 1}" for row in range(count // 2)]
    return tuple(f"{side}{row}" for row in rows for side in SIDES)


def parts_of(rig: Rig) -> Parts:
    return derived(rig, Parts, lambda: _parts(rig))


def is_creature(rig: Rig) -> bool:
    """Whether it has a body that is no humanoid's."""
    return not is_humanoid(rig) and bool(parts_of(rig).legs or parts_of(rig).spine)


def is_humanoid(rig: Rig) -> bool:
    """Legs that a game has named make a creature of anything."""
    return figure_of(rig).whole and "legs" not in rig.declared_anatomy


def axes_of(rig: Rig) -> Floats:
    """Its left, up and forward as columns."""
    if not is_creature(rig):
        return figure_of(rig).frame
    forward = parts_of(rig).forward
    return np.column_stack([np.cross((0, 1, 0), forward), (0, 1, 0), forward])


def _parts(rig: Rig) -> Parts:
    def indices(value: Any) -> Any:
        return (
            rig.index(value)
            if isinstance(value, str)
            else tuple(map(indices, value))
            if isinstance(value, tuple)
            else value
        )

    declared = {part: indices(value) for part, value in rig.declared_anatomy.items()}
    if not is_humanoid(rig):
        return find_parts(rig, declared)
    roles = role_joints(rig)

    def present(names: Iterable[str]) -> Chain:
        return tuple(roles[role] for role in names if role in roles)

    def called(word: str) -> tuple[Chain, ...]:
        figure, joints = figure_of(rig), {j for j in rig.bones.tolist() if word in rig.names[j].lower()}
        chains = [[joint] for joint in sorted(joints) if rig.parents[joint] not in joints]
        for chain in chains:
            while below := [child for child in figure.children[chain[-1]] if child in joints]:
                chain.append(below[0])
        above = figure.kinematics.lineage
        return tuple(tuple(chain) for chain in chains if roles.get("head") not in above(chain[0]))

    legs = tuple(present(f"{side}_{part}" for part in PARTS["leg"]) for side in SIDES)
    found = Parts(
        figure_of(rig).forward,
        legs,
        present(TRUNK),
        present(["neck"]),
        roles.get("head"),
        called("tail"),
        called("wing"),
    )
    return found._replace(**{part: value for part, value in declared.items() if part != "forward"})


def role_of(rig: Rig, joint: int) -> str | None:
    """A humanoid's role or a creature's part: that of the joint, or of the nearest above it that has one."""
    roles = derived(rig, role_of, lambda: _roles(rig))
    while joint >= 0 and joint not in roles:
        joint = int(rig.parents[joint])
    return roles.get(joint, "spine" if is_creature(rig) else None)


def _roles(rig: Rig) -> dict[int, str]:
    parts = parts_of(rig)
    chains = [
        ("spine", parts.spine),
        ("neck", parts.neck),
        ("head", () if parts.head is None else (parts.head,)),
    ]
    chains += [*(("tail", tail) for tail in parts.tails), *(("wing", wing) for wing in parts.wings)]
    chains += zip(leg_names(len(parts.legs)), parts.legs, strict=True)
    roles = {joint: name for name, chain in chains for joint in chain}
    return roles | {joint: role for role, joint in role_joints(rig).items() if is_humanoid(rig)}
