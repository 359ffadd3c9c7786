"""What holds for every procedural layer."""

import copy
import json
import math
import subprocess
import sys
from pathlib import Path

import esper
import numpy as np
import pytest

import engine_plugin
from engine_plugin import (
    Aim,
    AnimationPlayer,
    Attachment,
    Breathing,
    Camera,
    ChainIK,
    FootLock,
    FootPlacement,
    Idle,
    JointOffset,
    Layer,
    LevelOfDetail,
    Locomotion,
    LookAt,
    PoseOverride,
    ProceduralPose,
    ProceduralWalk,
    Skeleton,
    SkinnedMesh,
    SpringChain,
    Stage,
    StateMachine,
    Transform,
    Transition,
    TwoBoneIK,
    install,
    skeleton_batches,
    spawn,
)
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.common import Weighted
from engine_plugin.kernels.runtime import memory
from engine_plugin.layers.targets import Aiming
from tests.support import ROOT, corpus
from tests.support.layer_helpers import TAIL, bone, character, humanoid, positions, run, transform_of


def hills(x, z):
    return 0.1 * np.sin(3 * x + z) + 0.05


class Wobble(Layer):
    def __init__(self):
        self.size, self.axis = 0.4, np.array([0.0, 0.0, 1.0])

    @classmethod
    def apply(cls, batch, dt):
        batch.turn_joint("spine", batch.values("axis"), batch.values("size") * np.cos(batch.times))


def bent_pose():
    rig = humanoid().rig
    turn = engine_plugin.Channel("spine", "rotation", [0], [engine_plugin.from_axis_angle((1, 0, 0), 0.4)])
    return engine_plugin.Clip("bent", rig, [turn]).sample(0)


MAKERS = {
    "Breathing": lambda: Breathing(depth=3, phase=1),
    "Idle": lambda: Idle(phase=2, sway=2),
    "ProceduralWalk": lambda: ProceduralWalk(phase=3),
    "LookAt": lambda: LookAt((3, 2, 4), smoothing=0.3),
    "TwoBoneIK": lambda: TwoBoneIK("left_hand", (0.3, 1.1, 0.6), pole=(2, 0, 0)),
    "FootPlacement": lambda: FootPlacement(hills, smoothing=0.2),
    "SpringChain": lambda: SpringChain("left_upper_arm", gravity=(0, -9, 0)),
    "JointOffset": lambda: JointOffset("spine", (1, 1, 0), 0.4, position=(0, 0.1, 0), scale=1.2),
    "ChainIK": lambda: ChainIK(("left_upper_arm", "left_hand"), (0.3, 1.2, 0.8)),
    "Aim": lambda: Aim((2, 2, 4), joint="left_hand"),
    "FootLock": FootLock,
    "Locomotion": lambda: Locomotion(phase=1),
    "PoseOverride": lambda: PoseOverride(bent_pose()),
    "Wobble": Wobble,
}
# These move nothing on the plain character. test_followers.py gives each of them the same checks.
FOLLOWING = "Face", "SecondaryMotion", "TwistConstraint", "AimConstraint", "CopyConstraint"
every_layer = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def test_every_exported_layer_is_among_them():
    exported = {name: getattr(engine_plugin, name) for name in engine_plugin.__all__}
    layers = {name for name, kind in exported.items() if isinstance(kind, type) and issubclass(kind, Layer)}
    assert layers - MAKERS.keys() == {"Layer", *FOLLOWING}


def stroll(entities, ticks, dt=1 / 30):
    for _ in range(ticks):
        for entity in entities:
            transform = transform_of(entity)
            transform.yaw += 0.03
            transform.position += transform.forward * dt
        esper.process(dt)


def gap(a, b):
    return np.abs(a.pose.matrices - b.pose.matrices).max()


@every_layer
def test_a_weight_fades_smoothly_to_nothing_and_back(make):
    (entity, skeleton), (other, full), (_, bare) = character(layer := make()), character(make()), character()
    stroll([entity, other], 10)
    whole = gap(skeleton, bare)
    assert whole > 0.02
    for tick in range(1, 31):
        layer.fade(0, 1)  # asking again does not start it again
        stroll([entity, other], 1)
        assert layer.weight == pytest.approx(1 - tick / 30, abs=1e-9)
        assert gap(skeleton, bare) / gap(full, bare) == pytest.approx(layer.weight, abs=0.3)
    stroll([entity, other], 1)
    assert gap(skeleton, bare) == 0
    layer.fade(1, 0.2)
    stroll([entity, other], 90)
    assert layer.weight == 1 and gap(skeleton, full) < 2e-3


@every_layer
@pytest.mark.parametrize("clip", [None, "Wave"])
def test_ticks_of_no_time_change_nothing_and_removal_leaves_no_trace(make, clip):
    (entity, skeleton), (_, bare) = character(layer := make(), play=clip), character(play=clip)
    stroll([entity], 10)
    before = positions(skeleton)
    for _ in range(5):
        esper.process(0)
    np.testing.assert_allclose(positions(skeleton), before, atol=1e-6)
    esper.component_for_entity(entity, ProceduralPose).remove(layer)
    esper.process(0)
    assert gap(skeleton, bare) == 0


@every_layer
def test_a_copy_and_a_saved_state_go_on_with_the_same_poses(make):
    entity, skeleton = character(layer := make())
    layer.fade(0.3, 2)
    stroll([entity], 17)
    pose = esper.component_for_entity(entity, ProceduralPose)
    twins = [copy.deepcopy(pose), ProceduralPose(make()), ProceduralPose(make())]
    others = [spawn(humanoid(), twins[2])]  # this one has run before it is loaded
    esper.process(0)
    others += [spawn(humanoid(), twin) for twin in twins[:2]]
    for twin in twins[1:]:
        twin.set_state(json.loads(json.dumps(pose.get_state(), allow_nan=False)))
    for other in others:
        transform_of(other).set_state(transform_of(entity).get_state())
    for _ in range(5):
        stroll([entity, *others], 3)
        assert [gap(esper.component_for_entity(other, Skeleton), skeleton) for other in others] == [0, 0, 0]


@every_layer
def test_a_damaged_state_is_refused_and_changes_nothing(make):
    pose = ProceduralPose(Breathing(rate=2), make())
    before, good = pose.get_state(), ProceduralPose(Breathing(rate=3), make()).get_state()["layers"]
    for damage in (
        {"weight": 2},
        {"weight": math.nan},
        {"fade_time": "soon"},
        {"layer": "Other"},
        {"attributes": 1},
    ):
        with pytest.raises((ValueError, TypeError), match=f"{next(iter(damage))}|get_state"):
            pose.set_state({"layers": [good[0], good[1] | damage]})
        assert pose.get_state() == before


def test_a_followed_entity_outlasts_refused_states_and_states_without_a_target():
    lamp = esper.create_entity(Transform((4, 2, 1)))
    pose = ProceduralPose(look := LookAt(lamp), Breathing())
    following, aimless = pose.get_state(), ProceduralPose(LookAt(), Breathing()).get_state()
    with pytest.raises(ValueError, match="Breathing"):
        pose.set_state({"layers": [aimless["layers"][0], {}]})
    assert look.target == lamp
    pose.set_state(aimless)
    assert look.target is None
    pose.set_state(following)
    assert look.target == lamp
    with pytest.raises(ValueError, match="target_mode"):
        look.set_state(look.get_state() | {"target_mode": 9})


def test_mistakes_in_declaring_a_layer_are_named():
    class Bare(Weighted):
        size: float

    with pytest.raises(TypeError, match="Bare needs @record"):
        type("Grow", (Layer,), {"_RECORD": Bare})
    memory.record(Bare)
    with pytest.raises(TypeError, match=r"Grow\.speed has no field in Bare"):
        type("Grow", (Layer,), {"_RECORD": Bare, "speed": Setting()})
    with pytest.raises(TypeError, match="must derive from Aims"):
        type("Grow", (Aiming,), {"_RECORD": Bare})
    with pytest.raises(TypeError, match=r"Named\.name must be an int, float, bool or Address"):
        memory.record(type("Named", (Weighted,), {"__annotations__": {"name": str}}))


def test_poses_do_not_depend_on_who_else_is_in_the_world():
    def poses(company):
        random, others, found = np.random.default_rng(0), [], []
        entity, skeleton = character(*(make() for make in MAKERS.values()))
        for _ in range(25):
            for _ in range(company):
                makers = random.permutation(list(MAKERS.values()))[: random.integers(1, 9)]
                others.append(character(*(make() for make in makers), position=random.normal(size=3))[0])
            if len(others) > 8:
                esper.delete_entity(others.pop(random.integers(8)))
            stroll([entity, *others], 1)
            found.append(positions(skeleton))
        return found

    alone = poses(0)
    esper.switch_world("crowded")
    np.testing.assert_array_equal(poses(2), alone)


def test_layers_apply_in_order():
    target = (0.3, 1.1, 0.3)
    _, reaching = character(JointOffset("spine", (1, 0, 0), 0.3), TwoBoneIK("left_hand", target))
    entity, missing = character(TwoBoneIK("left_hand", target), JointOffset("spine", (1, 0, 0), 0.3))
    esper.process(0)
    np.testing.assert_allclose(reaching.joint_position("left_hand"), target, atol=1e-4)
    assert np.linalg.norm(missing.joint_position("left_hand") - target) > 0.02
    pose = esper.component_for_entity(entity, ProceduralPose)
    pose.remove(offset := pose[JointOffset])
    pose.add(offset, 0)
    esper.process(0)
    assert gap(missing, reaching) == 0


def test_states_of_a_machine_fade_between_stances_and_clips():
    states = {"idle": Idle(phase=0), "walk": ProceduralWalk(1.2, phase=0), "run": "Run"}
    machine = StateMachine(states, [Transition("*", name, trigger=name, fade=0.4) for name in states])
    entity, skeleton = character(JointOffset("head", (0, 1, 0), 0.5))
    esper.add_component(entity, machine)
    alike = {
        name: character(states[name], JointOffset("head", (0, 1, 0), 0.5))[1] for name in ("idle", "walk")
    }
    esper.process(0)
    for name in ("walk", "run", "idle", "run", "walk", "idle"):
        machine.trigger(name)
        for _ in range(30):
            before = positions(skeleton)
            esper.process(1 / 60)
            assert np.abs(positions(skeleton) - before).max() < 0.15
            assert abs(bone(skeleton, "left_upper_arm", "left_lower_arm")[0]) < 0.45  # no trace of the T-pose
        if name in alike:
            assert gap(skeleton, alike[name]) < 1e-4
        else:
            assert esper.component_for_entity(entity, AnimationPlayer).current.clip.name == "Run"


@every_layer
def test_level_of_detail_holds_a_pose_without_piling_up_or_losing_time(make):
    install()
    esper.create_entity(Camera(), Transform((0, 0, 1e4)))
    (far, skeleton), (_, near) = character(make()), character(make())
    esper.add_component(far, LevelOfDetail())
    run(3, dt=1 / 30)
    gaps = []
    for _ in range(20):
        esper.process(1 / 30)
        gaps.append(gap(skeleton, near))
    assert min(gaps) < 1e-4 and max(gaps) < 0.2


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("Breathing", "spine"),
        ("Idle", "left_upper_arm"),
        ("ProceduralWalk", "left_upper_leg"),
        ("LookAt", "head"),
        ("TwoBoneIK", "left_upper_arm"),
        ("FootPlacement", "hips"),
        ("SpringChain", "left_upper_arm"),
        ("JointOffset", "spine"),
    ],
)
def test_on_what_is_no_humanoid_a_layer_says_once_which_roles_it_lacks(name, role):
    entity, _ = character(MAKERS[name](), model=corpus.load("gltf/CesiumMilkTruck.glb"))
    _, other = character(Idle())
    with pytest.raises(ValueError, match=rf"entity {entity}: .*with_roles\(.*{role}="):
        esper.process(0)
    assert bone(other, "left_upper_arm", "left_lower_arm")[1] < -0.9
    run(0.1)


@pytest.mark.parametrize(
    ("name", "role"),
    [("TwoBoneIK", "left_upper_arm"), ("SpringChain", "left_upper_arm"), ("JointOffset", "spine")],
)
def test_a_creature_has_no_roles_for_a_layer_to_name(name, role):
    entity, _ = character(MAKERS[name](), model=corpus.load("gltf/Fox.glb"))
    with pytest.raises(ValueError, match=rf"entity {entity}: .*with_roles\(.*{role}="):
        esper.process(0)


def test_a_fox_breathes_once_its_chest_is_named():
    fox = corpus.load("gltf/Fox.glb").with_roles(chest="b_Spine02_03")
    _, skeleton = character(Breathing(phase=math.pi / 2), model=fox)
    esper.process(0)
    moved = positions(skeleton) - fox.rig.rest_pose.matrices[:, :3, 3]
    assert moved[fox.rig.index("b_Head_05"), 1] < -0.3
    np.testing.assert_allclose(moved[fox.rig.index("b_Tail03_014")], 0, atol=1e-4)


def test_a_layer_belongs_to_one_entity_at_a_time():
    layer = JointOffset("a", (0, 1, 0), 1)
    (first, skeleton), (second, waiting) = character(layer, model=TAIL), character(layer, model=TAIL)
    with pytest.raises(ValueError, match=f"entity {second}: .* already belongs to entity {first}"):
        esper.process(0)
    turned = positions(skeleton)
    esper.delete_entity(first)
    esper.process(0)
    np.testing.assert_array_equal(positions(waiting), turned)


def test_layers_bind_again_to_a_new_skeleton():
    entity, _ = character(
        *(make() for name, make in MAKERS.items() if name != "PoseOverride")
    )  # It has a rig.
    run(0.1)
    esper.add_component(entity, skeleton := Skeleton(humanoid("disguised bundled").rig))
    esper.remove_component(entity, AnimationPlayer)
    esper.remove_component(entity, SkinnedMesh)
    run(0.1)
    assert bone(skeleton, "right_upper_arm", "right_lower_arm")[1] < -0.5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Breathing(weight=2), "weight"),
        (lambda: Idle(rate=math.nan), "rate"),
        (lambda: Idle().fade(1, -1), "duration"),
        (lambda: ProceduralWalk("fast"), "speed"),
        (lambda: LookAt((1, 2)), "target"),
        (lambda: LookAt(max_yaw=80), "max_yaw"),
        (lambda: FootPlacement(0), "ground"),
        (lambda: SpringChain([]), "root"),
        (lambda: JointOffset("head", (0, 0, 0), 1), "axis"),
        (lambda: JointOffset("head", space="local"), "space"),
        (lambda: ProceduralPose(Breathing), r"Breathing\(\)"),
        (lambda: Attachment("hero"), "parent"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises((ValueError, TypeError, KeyError), match=message):
        make()


def test_coming_and_going_costs_no_python_for_the_others():
    class Plain(Layer):
        @classmethod
        def apply(cls, batch, dt):
            batch.turn_joint("head", (0, 1, 0), 0.1)

    class Batched(esper.Processor):
        def process(self, dt):
            skeleton_batches()[0].turn_joint("head", (1, 0, 0), 0.1)

    def add():
        ours = [make() for name, make in MAKERS.items() if name != "Wobble"]
        entity, _ = character(*ours, LookAt(ball), Plain())
        esper.create_entity(Transform(), Attachment(entity, "head", delete_with_parent=True))
        return entity

    def lines_in_a_tick():
        def count(frame, event, argument):
            lines.append(event)
            return count

        for _ in range(3):
            lines, tracer = [], sys.gettrace()
            esper.delete_entity(crowd.pop())
            crowd.insert(0, add())
            sys.settrace(count)
            try:
                esper.process(1 / 60)
            finally:
                sys.settrace(tracer)
        return len(lines)

    install()
    esper.add_processor(Batched(), Stage.PROCEDURAL)
    ball = esper.create_entity(Transform())
    crowd = [add() for _ in range(5)]
    few = lines_in_a_tick()
    crowd += [add() for _ in range(200)]
    assert lines_in_a_tick() < few + 100


def test_a_start_loads_no_layer_kernel_and_warm_up_loads_all():
    script = """
import esper, engine_plugin as rig
from engine_plugin.kernels.runtime import prebuilt
real, seen = prebuilt.find, set()
prebuilt.find = lambda function: seen.add(function.__module__) or real(function)
rig.install()
rig.spawn(rig.bundled_character(), play="Walk")
esper.process(0.1)
print(*seen)
prebuilt.find = lambda function: seen.add(function.__module__) or print
rig.warm_up()
print(*seen)
"""
    root = Path(engine_plugin.__file__).parent.parent
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    first, warmed = (set(line.split()) for line in done.stdout.splitlines())
    files = [*root.glob("engine_plugin/kernels/layers/*.py")]
    files += [
        root / "engine_plugin" / "kernels" / f"{name}.py" for name in ("world/attachments", "edits", "poses")
    ]
    ours = {
        ".".join(f.relative_to(root).with_suffix("").parts)
        for f in files
        if "@kernel" in f.read_text("utf-8")
    }
    assert first and ours.isdisjoint(first) and ours <= warmed
