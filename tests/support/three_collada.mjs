// Prints where three.js puts a Collada file's joints and vertices, at rest and at some times of its first clip.
import fs from "fs";
import { DOMParser } from "@xmldom/xmldom";
import * as THREE from "three";
import { ColladaLoader } from "three/addons/loaders/ColladaLoader.js";

globalThis.DOMParser = DOMParser;
THREE.TextureLoader.prototype.load = () => new THREE.Texture();
const print = console.log;
console.log = console.warn = console.debug = () => {};
const { text, times } = JSON.parse(fs.readFileSync(0, "utf8"));
const { scene } = new ColladaLoader().parse(text, "");
const mixer = new THREE.AnimationMixer(scene);

function pose() {
  const joints = {}, points = [];
  scene.updateMatrixWorld(true);
  scene.traverse((node) => {
    if (node.isBone) joints[node.name] = node.getWorldPosition(new THREE.Vector3()).toArray();
    for (let i = 0; node.isMesh && i < node.geometry.attributes.position.count; i++)
      points.push(node.localToWorld(node.getVertexPosition(i, new THREE.Vector3())).toArray());
  });
  return { joints, points };
}

const poses = [pose()];
for (const time of times) {
  mixer.clipAction(scene.animations[0]).play();
  mixer.setTime(time);
  poses.push(pose());
}
print(JSON.stringify(poses));
