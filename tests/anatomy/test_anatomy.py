"""The parts of any body."""

import json
import math

import numpy as np
import pytest

from engine_plugin import bundled_character, load_model
from engine_plugin.cli import main
from engine_plugin.demos.support import props, tank
from tests.support import corpus
from tests.support.creatures import CREATURES, as_filed, creature, disguised


def check(name, model, forward):
    labels, body, index = CREATURES[name], model.rig.anatomy, as_filed(name).rig.index
    assert body.head == model.rig.names[index(labels.head)]
    assert body.forward @ forward > 0.98
    assert (len(body.legs), len(body.wings)) == (2 * len(labels.shins), labels.wings)
    for shin, left, right in zip(labels.shins, body.legs[::2], body.legs[1::2], strict=True):
        assert model.rig.names[index(shin)] in left and not set(left) & set(right)
        assert left.name.startswith("left") and len(left) == len(right)
    assert body.spine and body.tails


@pytest.mark.parametrize("name", CREATURES)
def test_legs_head_and_facing_are_found(name):
    check(name, as_filed(name), CREATURES[name].forward)


@pytest.mark.parametrize(("yaw", "size"), [(0, 1), (math.pi, 100), (-math.pi / 2, 0.01), (0.7, 1)])
@pytest.mark.parametrize("name", CREATURES)
def test_names_axes_units_and_heading_make_no_difference(name, yaw, size):
    x, _, z = CREATURES[name].forward
    heading = math.atan2(x, z) + yaw
    check(name, disguised(as_filed(name), yaw, size), (math.sin(heading), 0, math.cos(heading)))


@pytest.mark.parametrize("name", CREATURES)
def test_a_fitted_creature_stands_at_its_origin_and_faces_ahead(name):
    model = disguised(as_filed(name), 2.0, 30).fitted(1.2)
    body, rest = model.rig.anatomy, model.rig.rest_pose
    assert model.bounds[1, 1] == pytest.approx(1.2, rel=1e-3) and body.forward[2] > 0.999
    assert rest.joint_position(body.head)[2] > rest.joint_position(body.spine[0])[2]
    assert model.bounds[0, 1] > (-0.12 if name == "phoenix" else -0.02)  # Its tail hangs below its feet.
    if body.legs:
        feet = np.array([rest.joint_position(leg.foot) for leg in body.legs])
        assert abs(feet[:, 0].mean()) < 0.05 and -0.01 < feet[:, 1].min() < 0.25


@pytest.mark.parametrize(
    "expected", [e for e in corpus.expectations("gltf", "fbx", "x") if "6100" not in e.id]
)
def test_vehicles_and_props_get_no_legs(expected):
    rig = corpus.load(expected["model"]).rig
    is_creature = expected["model"] in {labels.file for labels in CREATURES.values()}
    assert bool(rig.anatomy.legs) == (is_creature or "left_upper_leg" in rig.humanoid)


def test_neither_do_ours():
    for model in tank.build_tank(), props.lantern(), props.house():
        assert (model.rig.anatomy.legs, model.rig.anatomy.head) == ((), None)


def test_a_humanoid_answers_from_its_roles():
    rig = bundled_character().rig
    body, roles = rig.anatomy, rig.humanoid
    assert [(leg.name, leg.foot) for leg in body.legs] == [(s, roles[f"{s}_foot"]) for s in ("left", "right")]
    assert (body.head, body.spine[0], body.wings) == (roles["head"], roles["hips"], ())


def test_corrections_outlast_fitting_and_saving(tmp_path):
    pony = as_filed("our pony")
    hind = pony.rig.anatomy.legs[2:]
    pony.with_anatomy(legs=hind, head="joint_5", tails=[]).fitted(2).save(tmp_path / "pony.glb")
    body = load_model(tmp_path / "pony.glb").rig.anatomy
    assert (body.legs, body.head, body.tails) == (hind, "joint_5", ())
    assert len(pony.rig.anatomy.legs) == 4


def test_a_corrected_facing_swaps_the_ends_and_the_sides():
    pony = as_filed("our pony")
    turned = pony.with_anatomy(forward=(0, 0, -1))
    assert turned.rig.anatomy.legs == pony.rig.anatomy.legs[::-1]
    assert turned.fitted().rig.rest_pose.joint_position("joint_6")[2] < 0


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"hed": "joint_5"}, "head"),
        ({"head": "skull"}, "skull"),
        ({"legs": [["joint_10", "joint_11"]]}, "pairs"),
        ({"legs": [["joint_10", "joint_12", "joint_13"]] * 2}, "must be a child"),
        ({"tails": ["joint_7"]}, "lists of joints"),
        ({"forward": (0, 1, 0)}, "level"),
    ],
)
def test_a_bad_correction_is_named(parts, message):
    with pytest.raises((ValueError, TypeError, KeyError), match=message):
        as_filed("our pony").with_anatomy(**parts)


def test_inspect_prints_it(tmp_path, capsys):
    creature("our hound").save(path := tmp_path / "hound.glb")
    assert main(["inspect", str(path)]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"Creature: 4 legs, faces +Z", "head joint_5", "tail joint_6 > joint_7 > joint_8"} <= set(lines)
    assert main(["inspect", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["anatomy"]["legs"]["left_hind"][0] == "joint_17"
