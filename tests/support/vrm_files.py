"""A small VRM 1.0 file with a little of everything, and three-vrm to play it."""

import json
import subprocess
from pathlib import Path

import numpy as np

from engine_plugin import bundled_character
from tests.support.gltf_files import TRIANGLE, Gltf, image_file, turn
from tests.support.validator import FOLDER

MORPHS = ["m_grin", "m_open", "m_lids", "m_tears", "m_left", "m_right", "m_up", "m_down"]


def avatar(look="bone"):
    file, rig, nodes = Gltf(), bundled_character().rig, {}

    def add(name, parent, translation, **more):
        nodes[name] = file.node(name, nodes.get(parent), translation=list(map(float, translation)), **more)

    for name, parent, place in zip(rig.names, rig.parents, rig.rest_pose.translations, strict=True):
        add(name, rig.names[parent] if parent >= 0 else None, place)
    add("ball.0", "head", (0.04, 0.07, 0.09))
    add("ball.1", "head", (-0.04, 0.07, 0.09), rotation=turn("y", 90))
    add("hinge", "head", (0, 0.01, 0.02))
    for name, kind, details in (
        ("sleeve", "roll", {"source": nodes["left_hand"], "rollAxis": "X", "weight": 0.5}),
        ("piston", "aim", {"source": nodes["left_hand"], "aimAxis": "NegativeY"}),
        ("mimic", "rotation", {"source": nodes["left_hand"], "weight": 0.7}),
    ):
        constraint = {"specVersion": "1.0", "constraint": {kind: details}}
        parent = "left_lower_arm" if kind == "roll" else "hips"
        add(
            name, parent, (0.1, 0, 0), rotation=turn("x", 20), extensions={"VRMC_node_constraint": constraint}
        )
    # Each morph moves the triangle a way of its own.
    targets = [{"POSITION": file.array(0.01 * np.eye(9)[n].reshape(3, 3))} for n in range(len(MORPHS))]
    toon = {"specVersion": "1.0", "shadeColorFactor": [0.1, 0.2, 0.3], "outlineWidthMode": "worldCoordinates"}
    material = file.add(
        "materials",
        name="skin",
        pbrMetallicRoughness={"baseColorFactor": [0.5, 0.5, 0.5, 1]},
        extensions={"VRMC_materials_mtoon": toon | {"outlineWidthFactor": 0.002}, "KHR_materials_unlit": {}},
    )
    mesh = file.mesh(0.1 * np.array(TRIANGLE), targets=targets, material=material)
    file.json["meshes"][mesh]["extras"] = {"targetNames": MORPHS}
    add("mask", "head", (0, 0, 0.1), mesh=mesh)

    def shows(*binds, **more):
        listed = [{"node": nodes["mask"], "index": MORPHS.index(m), "weight": weight} for m, weight in binds]
        return {"morphTargetBinds": listed, **more}

    roles = {**rig.humanoid, "left_eye": "ball.0", "right_eye": "ball.1", "jaw": "hinge"}
    bones = {
        role[0] + role.title().replace("_", "")[1:]: {"node": nodes[name]} for role, name in roles.items()
    }
    ranges = {"HorizontalInner": 12, "HorizontalOuter": 20, "VerticalDown": 15, "VerticalUp": 15}
    red = {"material": material, "type": "color", "targetValue": [1, 0, 0, 1]}
    vrm = {
        "specVersion": "1.0",
        "meta": {
            "name": "Sample",
            "authors": ["The tests"],
            "licenseUrl": "https://vrm.dev/licenses/1.0/",
            "thumbnailImage": file.add("images", bufferView=file.view(image_file()), mimeType="image/png"),
        },
        "humanoid": {"humanBones": bones},
        "firstPerson": {"meshAnnotations": [{"node": nodes["mask"], "type": "thirdPersonOnly"}]},
        "lookAt": {
            "type": look,
            "offsetFromHeadBone": [0, 0.07, 0.09],
            **{
                f"rangeMap{name}": {"inputMaxValue": 60, "outputScale": output if look == "bone" else 1}
                for name, output in ranges.items()
            },
        },
        "expressions": {
            "preset": {
                "happy": shows(("m_grin", 0.8), overrideBlink="blend", overrideMouth="blend"),
                "sad": shows(("m_tears", 1), isBinary=True, overrideBlink="block", overrideLookAt="block"),
                "aa": shows(("m_open", 0.9)),
                "blink": shows(("m_lids", 1)),
                **{f"look{way}": shows((f"m_{way.lower()}", 1)) for way in ("Left", "Right", "Up", "Down")},
            },
            "custom": {"flush": {"materialColorBinds": [red]}},
        },
    }
    swing = {"stiffness": 0.6, "dragForce": 0.3, "gravityPower": 0.4, "hitRadius": 0.02}
    capsule = {"offset": [0, 0.1, -0.12], "tail": [0, 0.35, -0.12], "radius": 0.08}
    springs = {
        "specVersion": "1.0",
        "colliders": [{"node": nodes["chest"], "shape": {"capsule": capsule}}],
        "colliderGroups": [{"colliders": [0]}],
        "springs": [
            {"joints": [{"node": nodes[f"tail_{n}"], **swing} for n in range(1, 5)], "colliderGroups": [0]}
        ],
    }
    file.json["extensions"] = {"VRMC_vrm": vrm, "VRMC_springBone": springs}
    file.json["extensionsUsed"] = [*file.json["extensions"], "VRMC_node_constraint", "VRMC_materials_mtoon"]
    file.json |= {"scene": 0, "scenes": [{"nodes": [0]}]}
    return file


def played_by_three(path, frames, steady=False):
    """For each frame, matrices by joint and weights by morph. With `steady`, bones keep their lengths."""
    script = Path(__file__).with_name("three_vrm.mjs").read_text(encoding="utf-8")
    asked = json.dumps({"file": str(path), "frames": frames, "steady": steady}).encode()
    command = ["node", "--input-type=module", "-e", script]
    done = subprocess.run(command, cwd=FOLDER, input=asked, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    return [
        ({name: np.reshape(cells, (4, 4)).T for name, cells in frame["joints"].items()}, frame["morphs"])
        for frame in json.loads(done.stdout)
    ]
