"""glTF 2.0: .gltf, .glb and .vrm."""
