"""A world with every component and layer. Run as a module, it loads a saved one and plays on."""

import enum
import json
import sys
from dataclasses import dataclass, field
from functools import cache

import esper
import numpy as np

import engine_plugin as rig


class Side(enum.Enum):
    FRIEND, FOE = 1, 2


@dataclass
class Fighter:
    side: Side
    mover: object
    enemy: int | None = None
    wounds: dict = field(default_factory=dict)


class Nod(rig.Layer):
    def __init__(self, depth):
        self.depth, self._axis = depth, np.array([1.0, 0, 0])

    @classmethod
    def apply(cls, batch, dt):
        batch.turn_joint(
            "head", batch.layers[0]._axis, [layer.depth for layer in batch.layers] * np.sin(batch.times)
        )


def slope(x, z):
    return 0.02 * x


def prop(name, *size):
    corners = np.array(list(np.ndindex(2, 2, 2))) - 0.5
    faces = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    return rig.Model(
        meshes=[rig.Mesh(corners * size, faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), name=name)], name=name
    )


@cache
def assets():
    sizes = {"slab": (30, 0.2, 30), "stick": (0.03, 0.8, 0.03), "hat": (0.2, 0.1, 0.2)}
    return {"person": rig.bundled_character(expressive=True), "slope": slope} | {
        name: prop(name, *size) for name, size in sizes.items()
    }


def populate():
    """Returns the hero, and all characters."""
    level, (person, _, slab, stick, hat) = rig.install_gameplay(), assets().values()
    rig.spawn(slab, rig.MeshCollider())
    esper.create_entity(rig.Transform((3, 0, 3)), rig.BoxCollider(*stick.collision_boxes, layers=3))
    lights = (
        rig.DirectionalLight("#ffeedd"),
        rig.AmbientLight(),
        rig.Fog(end=40),
        rig.Sky(),
        rig.Environment(),
    )
    esper.create_entity(*lights, rig.Transform(), rig.PointLight(range=4), rig.SpotLight(angle=0.4))
    mover, face, mesh = rig.CharacterMover(), rig.Face(), rig.SkinnedMesh(person, tint="#ff8080")
    mesh.wear(hat, joint="head")
    mesh.set_material("hat", rig.Material(color=(0, 0, 1), toon=rig.Toon()))
    body = (
        rig.Locomotion(),
        rig.BodyShapes(),
        rig.Ragdoll(),
        rig.SecondaryMotion(),
        Fighter(Side.FRIEND, mover),
    )
    hero = rig.spawn(person, mover, face, mesh, *body, position=(0, 0.1, 0))
    sword = rig.spawn(stick, rig.Grip(hero, other_hand=True))
    camera = esper.create_entity(rig.Transform(), rig.Camera(), rig.FollowCamera(hero))
    mover.wish, face["happy"] = (1, 0, 0.6), 0.7
    face.say(rig.Speech.from_phonemes([("AA", 0, 0.4), ("M", 0.4, 0.6), ("OW", 0.6, 2)]))
    esper.add_component(hero, rig.ProceduralPose(rig.Breathing(), rig.Aim((4, 1, 9), prop=sword)))
    states = {"idle": rig.Idle(), "move": rig.BlendSpace1D({1: "Walk", 4: "Run"}, "speed")}
    machine = rig.StateMachine(states, [rig.Transition("idle", "move", "speed > 0.5", fade=1)], mask="hips")
    machine["speed"], guard = 2, rig.CharacterMover()
    layers = [
        [rig.LookAt(hero, joints=["neck", "head"]), rig.FootPlacement(guard.ground_height), Nod(0.2)],
        [rig.ProceduralWalk(1), rig.FootPlacement(slope), rig.FootLock(), rig.JointOffset("head", angle=0.3)],
        [
            rig.TwoBoneIK("left_hand", esper.component_for_entity(hero, rig.Transform), pole=(0, 0, -1)),
            rig.ChainIK(["spine", "chest", "neck"], hero, limits={"chest": 0.2}, weight=0.3),
            rig.SpringChain("right_lower_arm", colliders=[rig.Sphere("hips", (0, 0, 0), 0.2)]),
            rig.TwistConstraint("left_lower_arm", "left_hand", weight=0.5),
            rig.AimConstraint("left_toes", "head", axis=(0, 0, 1), weight=0.1),
            rig.CopyConstraint("right_toes", "left_toes"),
            rig.FootPlacement(level.ground_height),
        ],
    ]
    others = [
        [machine, guard, rig.RootMotion(apply=False), Fighter(Side.FOE, guard, hero, {(1, 2): {"arm"}})],
        [rig.LevelOfDetail(1000, far=2000), rig.PoseOverride(person.clips["Wave"].sample(0.5), weight=0.2)],
        [rig.BlendSpace2D({(0, 0): "Wave", (0, 1): "Walk", (1, 1): "Run"}, value=(0.2, 0.6))],
    ]
    characters = [
        rig.spawn(person, rig.ProceduralPose(*own), *more, position=(-2 * number, 0.1, -2))
        for number, (own, more) in enumerate(zip(layers, others, strict=True), 1)
    ]
    rig.spawn(hat, rig.Attachment(characters[0], "head", delete_with_parent=True))
    esper.delete_entity(esper.create_entity(camera), immediate=True)
    return hero, [hero, *characters]


def play(ticks):
    """Where every joint of every entity is in the world afterwards."""
    for _ in range(ticks):
        esper.process(1 / 60)
    return {
        entity: np.append(transform.matrix @ skeleton.matrices, skeleton.pose.morph_weights)
        for entity, (transform, skeleton) in sorted(esper.get_components(rig.Transform, rig.Skeleton))
    }


if __name__ == "__main__":
    from tests.support import whole_game

    rig.install_gameplay()
    rig.load_world(sys.argv[1], whole_game.assets())
    print(json.dumps([numbers.tolist() for numbers in play(30).values()]))
