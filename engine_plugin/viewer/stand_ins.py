"""Models that are shown in place of the real one."""

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.material import Material, Texture
from engine_plugin.assets.mesh import Mesh
from engine_plugin.assets.model import Model, binding_of
from engine_plugin.assets.quaternions import normalize
from engine_plugin.assets.rig import Pose

_SHADES = 256
_HEAT = np.array([(40, 60, 200), (30, 190, 230), (60, 210, 80), (250, 220, 40), (240, 40, 30)])
_UNWEIGHTED = 58, 62, 84


def _heat_material() -> Material:
    stops = np.linspace(0, _SHADES - 1, len(_HEAT))
    ramp = np.column_stack([np.interp(range(_SHADES), stops, channel) for channel in _HEAT.T])
    ramp[0] = _UNWEIGHTED
    texture = Texture(ramp.astype(np.uint8)[None], wrap=("clamp", "clamp"), mip_filter=None)
    return Material(texture=texture, double_sided=True)


_HEAT_MATERIAL = _heat_material()


def heat_map(model: Model, weights: list[Floats]) -> Model:
    """The same shape and skin, coloured from blue to red by a weight for each vertex of each part."""
    meshes = []
    for mesh, weight in zip(model.meshes, weights, strict=True):
        along = (0.5 + weight * (_SHADES - 1)) / _SHADES
        uvs = np.column_stack([along, along]).astype(np.float32)
        meshes.append(replaced(mesh, uvs=uvs, colors=None, material=_HEAT_MATERIAL))
    return replaced(model, meshes=tuple(meshes))


def statue(model: Model, pose: Pose, vertices: Floats) -> Model:
    """Scenery with these CPU-skinned `vertices`, which leaves the GPU no skinning to do."""
    palette, meshes, start = model.palette(pose)[:, :, :3], [], 0
    for mesh, part in zip(model.meshes, binding_of(model).parts, strict=True):
        linear = np.einsum("vw,vwij->vij", part.weights, palette[part.entries])
        cofactors = np.cross(linear[:, [1, 2, 0]], linear[:, [2, 0, 1]])
        signs = np.where(np.einsum("vi,vi->v", linear[:, 0], cofactors[:, 0]) < 0, -1, 1)[:, None]
        normals = tangents = None
        if mesh.normals is not None:
            moved = [(pose.morph_weights[t.morph], t.normals) for t in mesh.morph_targets]
            morphed = mesh.normals + sum(weight * by for weight, by in moved if weight and by is not None)
            normals = normalize(np.einsum("vij,vj->vi", cofactors, morphed)) * signs
        if mesh.tangents is not None:
            along = normalize(np.einsum("vij,vj->vi", linear, mesh.tangents[:, :3]))
            tangents = np.hstack([along, mesh.tangents[:, 3:] * signs])
        triangles = np.where(signs[mesh.triangles[:, 0]] < 0, mesh.triangles[:, ::-1], mesh.triangles)
        positions = vertices[start : (start := start + len(mesh.positions))]
        kept = {"name": mesh.name, "uvs": mesh.uvs, "colors": mesh.colors, "material": mesh.material}
        meshes.append(Mesh(positions, triangles, normals=normals, tangents=tangents, **kept))  # type: ignore[arg-type]
    return Model(meshes=meshes, name=model.name)
