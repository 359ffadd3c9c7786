"""A game in which every component has something to save. It uses only what the first release had.

`data/saved_game_version_1.json` is what that release printed for `python tests/support/saved_game.py`.
"""

import json

import esper

import engine_plugin as rig

_JOINTS = [
    ("Hips", -1, (0, 0.95, 0)),
    ("Spine", 0, (0, 0.15, 0)),
    ("Chest", 1, (0, 0.2, 0)),
    ("Neck", 2, (0, 0.2, 0)),
    ("Head", 3, (0, 0.1, 0)),
    ("Tail", 0, (0, 0, -0.1)),
    ("TailTip", 5, (0, 0, -0.3)),
]
for _side, _x in (("Left", 1), ("Right", -1)):
    _at = len(_JOINTS)
    _JOINTS += [
        (f"{_side}Arm", 2, (0.2 * _x, 0.15, 0)),
        (f"{_side}ForeArm", _at, (0.28 * _x, 0, 0)),
        (f"{_side}Hand", _at + 1, (0.25 * _x, 0, 0)),
        (f"{_side}UpLeg", 0, (0.1 * _x, -0.05, 0)),
        (f"{_side}Leg", _at + 3, (0, -0.42, 0.02)),
        (f"{_side}Foot", _at + 4, (0, -0.4, -0.02)),
        (f"{_side}ToeBase", _at + 5, (0, -0.08, 0.13)),
    ]
RIG = rig.Rig(*zip(*_JOINTS, strict=True))


def _swing(name, joint, duration):
    turns = rig.from_axis_angle((1, 0, 0), [0, 0.6, 0])
    return rig.Clip(name, RIG, [rig.Channel(joint, "rotation", [0, duration / 2, duration], turns)])


MODEL = rig.Model(
    RIG, [], [_swing("bow", "Spine", 1), _swing("nod", "Head", 0.7), _swing("wag", "Tail", 1.3)]
)


def set_up():
    """The skeletons, and the components that have a state."""
    rig.install_gameplay()
    machine = rig.StateMachine(
        {"idle": rig.Idle(), "move": rig.BlendSpace1D({0: "bow", 1: "nod"}, "speed")},
        [rig.Transition("idle", "move", "speed > 0.1", fade=2)],
    )
    hero = rig.spawn(MODEL, machine, rig.CharacterMover())
    layers = (
        rig.ProceduralWalk(1.0),
        rig.Breathing(),
        rig.LookAt((2, 1, 3)),
        rig.TwoBoneIK("left_hand", (0.3, 1.2, 0.3), pole=(1, 0.5, -0.5)),
        rig.FootPlacement(lambda x, z: 0.1 * x),
        rig.SpringChain("Tail", gravity=(0, -3, 0)),
        rig.JointOffset("head", angle=0.2),
    )
    entities = [
        hero,
        rig.spawn(MODEL, rig.ProceduralPose(*layers)),
        rig.spawn(MODEL, rig.Attachment(hero, "chest", position=(0, 1, 0))),
        rig.spawn(
            MODEL,
            rig.BlendSpace2D({(0, 0): "bow", (0, 1): "nod", (1, 1): "wag"}),
            rig.FollowCamera(hero, smoothing=0),
        ),
    ]
    parts = {
        f"{number} {type(part).__name__}": part
        for number, entity in enumerate(entities)
        for part in esper.components_for_entity(entity)
        if hasattr(part, "get_state")
    }
    return [esper.component_for_entity(entity, rig.Skeleton) for entity in entities], parts


def play_on(skeletons):
    """Where every joint is in the world, a third of a second later."""
    for _ in range(20):
        esper.process(1 / 60)
    return [
        [skeleton.joint_position(name, "world").round(5).tolist() for name in RIG.names]
        for skeleton in skeletons
    ]


def _play():
    skeletons, parts = set_up()
    parts["0 CharacterMover"].wish, parts["0 StateMachine"]["speed"] = (1, 0, 1), 0.4
    parts["3 BlendSpace2D"].value = 0.2, 0.7
    parts["1 ProceduralPose"][rig.LookAt].fade(0.2, 3)
    player = parts["2 AnimationPlayer"]
    player.play("bow")
    player.add_track("wag", weight=0.3, additive=True, priority=2).schedule(speed=-2, at=0.5, duration=1)
    player.play("nod", priority=1, mask={"Neck": 0.5}, loop=False, fade=0.2)
    player.queue("wag", priority=1, fade=0.2)
    play_on(skeletons)
    player.play("nod", fade=1, inertial=True)
    esper.process(0.1)
    return {"states": {name: part.get_state() for name, part in parts.items()}, "later": play_on(skeletons)}


if __name__ == "__main__":
    print(json.dumps(_play(), separators=(",", ":")))
