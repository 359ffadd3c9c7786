// Plays frames on a file with three-vrm. Each has the root's place and yaw, and perhaps local rotations,
// expressions and a point to look at. It prints each frame's joints in the world, and its morph weights.
import fs from "node:fs";
import * as THREE from "three";
import { GLTFLoader } from "three/examples/jsm/loaders/GLTFLoader.js";
import { VRMLoaderPlugin } from "@pixiv/three-vrm";

const { file, frames, steady } = JSON.parse(fs.readFileSync(0, "utf8"));
const loader = new GLTFLoader();
loader.register(() => ({ name: "no textures", loadTexture: async () => new THREE.Texture() }));
loader.register((parser) => new VRMLoaderPlugin(parser, { autoUpdateHumanBones: false }));
const gltf = await loader.parseAsync(new Uint8Array(fs.readFileSync(file)).buffer, "");
const { vrm, vrmSpringBoneManager: springs } = gltf.userData;
const nodes = await gltf.parser.getDependencies("node");
const named = Object.fromEntries(gltf.parser.json.nodes.map((node, index) => [node.name, nodes[index]]));

// three-vrm measures a bone to where its child was before the bones above swung, so the length wavers.
for (const joint of steady ? (springs?.joints ?? []) : []) {
  const measure = joint._calcWorldSpaceBoneLength.bind(joint);
  joint._calcWorldSpaceBoneLength = () => (joint.child?.updateWorldMatrix(false, false), measure());
}

const played = frames.map((frame) => {
  gltf.scene.position.fromArray(frame.position);
  gltf.scene.rotation.y = frame.yaw;
  for (const [name, turn] of Object.entries(frame.rotations ?? {})) named[name].quaternion.fromArray(turn);
  for (const [name, weight] of Object.entries(frame.face ?? {})) vrm.expressionManager.setValue(name, weight);
  gltf.scene.updateMatrixWorld(true);
  if (frame.target) vrm.lookAt.lookAt(new THREE.Vector3(...frame.target));
  (vrm ?? springs).update(1 / 60);
  gltf.scene.updateMatrixWorld(true);
  const morphs = {};
  gltf.scene.traverse((one) => {
    for (const [name, at] of Object.entries(one.morphTargetDictionary ?? {})) morphs[name] = one.morphTargetInfluences[at];
  });
  const joints = Object.entries(named).map(([name, node]) => [name, node.matrixWorld.elements.slice()]);
  return { joints: Object.fromEntries(joints), morphs };
});
console.log(JSON.stringify(played));
