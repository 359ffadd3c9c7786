// three.js under node. Arguments: the folder of the `three` package, and the knight's file.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [folder, file] = process.argv.slice(2);
const use = (path) => import(pathToFileURL(join(folder, path)));
const THREE = await use("build/three.module.js");
const { GLTFLoader } = await use("examples/jsm/loaders/GLTFLoader.js");
const { clone } = await use("examples/jsm/utils/SkeletonUtils.js");

const CLIPS = ["Walking_A", "Running_A"];
const WARM_UP_TICKS = 3;

// node cannot decode images, and poses need none.
const loader = new GLTFLoader().register(() => ({ name: "plain", loadTexture: async () => new THREE.Texture() }));
const model = await loader.parseAsync(new Uint8Array(readFileSync(file)).buffer, "");
const crowd = [];

function knight(timeOf) {
  const root = clone(model.scene);
  const mixer = new THREE.AnimationMixer(root);
  for (const name of CLIPS) {
    const action = mixer.clipAction(THREE.AnimationClip.findByName(model.animations, name));
    action.setEffectiveWeight(0.5).play().time = timeOf();
  }
  return { root, mixer, skeleton: root.getObjectByProperty("isSkinnedMesh", true).skeleton };
}

function advance({ root, mixer, skeleton }, dt) {
  mixer.update(dt);
  root.updateMatrixWorld();
  skeleton.update();
}

const contestant = {
  set_up(count) {
    while (crowd.length < count) crowd.push(knight(Math.random));
    contestant.ticks(10); // lets the compiler settle
    return null;
  },
  ticks(count) {
    const seconds = Array.from({ length: WARM_UP_TICKS + count }, () => {
      const started = performance.now();
      for (const character of crowd) advance(character, 1 / 60);
      return (performance.now() - started) / 1000;
    });
    return seconds.slice(WARM_UP_TICKS);
  },
  hand(time) {
    const character = knight(() => time);
    advance(character, 0);
    // three.js strips the dot from "hand.r".
    return character.root.getObjectByName("handr").getWorldPosition(new THREE.Vector3()).toArray();
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [method, ...given] = JSON.parse(line);
  console.log(`@ ${JSON.stringify(contestant[method](...given))}`);
}
