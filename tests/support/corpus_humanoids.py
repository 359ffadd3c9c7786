"""The humanoids that the tests and the contact sheet go through, by their files in the corpus."""

HUMANOIDS = {
    "bundled": None,
    "knight": "gltf/Knight.glb",
    "quaternius": "gltf/quaternius/AnimationLibrary_Godot_Standard.gltf",
    "m2m": "gltf/m2m-sample-rig.glb",
    "cesium": "gltf/CesiumMan.glb",
    "robot": "gltf/RobotExpressive.glb",
    "basic": "gltf/basic_human_male.glb",
    "arnaud": "fbx/pab/arnaud.fbx",
    "rocketbox": "fbx/Male_Adult_04.fbx",
    "soldier": "gltf/kenney/character-soldier.glb",
    "kenney": "fbx/ufbx/maya_kenney_character_7700_binary.fbx",
}
# The contact sheets also show these, which have loose bones, props, hair or a face.
MORE_HUMANOIDS = {
    "lumberjack": "pbr/lumberjack.glb",
    "godette": "vrm/Godette_vrm_v4.vrm",
    "punk": "modular/Punk.glb",
    "worker": "modular/Worker.glb",
    "facial": "face/Male_Adult_08_facial.fbx",
}
