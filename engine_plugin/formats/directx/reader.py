"""Reads a .x file in its own units, made right-handed by negating Z."""

from collections.abc import Iterator

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, finite, float_array
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Material
from engine_plugin.formats.builder import Builder, Motion, Node
from engine_plugin.formats.directx.blocks import Block, Numbers, parse
from engine_plugin.formats.directx.meshes import read_material, read_surface
from engine_plugin.formats.images import TextureFiles

_FLIP = np.array([1.0, 1.0, -1.0, 1.0])
_DEFAULT_TICKS = 4800  # a second, as Direct3D assumes
_ROTATION, _SCALE, _POSITION = 0, 1, 2
_KEY_WIDTHS = {_ROTATION: 4, _SCALE: 3, _POSITION: 3, 3: 16, 4: 16}  # both 3 and 4 mean matrices


def read(data: bytes, builder: Builder) -> None:
    root = parse(data, builder.source)
    scene = _FrameReader(root, builder)
    if not builder.nodes:
        raise ModelError("the file is empty or truncated: it holds no Frame and no Mesh")
    rates = [block for block in root.children if block.kind == "animtickspersecond"]
    rate = _rate(rates[0]) if rates else _DEFAULT_TICKS
    keyed: set[str | int] = set()
    sets = 0
    for block in root.children:
        if block.kind == "animtickspersecond":
            rate = _rate(block)
        elif block.kind == "animationset":
            channels = [channel for item in block.children for channel in scene.channels(item, rate)]
            keyed.update(channel.target for channel in channels)
            builder.add_motion(
                Motion(block.name or f"clip_{sets}", channels, None, rate if rate <= 120 else None)
            )
            sets += 1
    for node, matrix in scene.matrices.items():
        builder.set_matrix(node, matrix, keep_shear=node not in keyed)


def _rate(block: Block) -> float:
    return finite(float(Numbers(block).take(1)[0, 0]) or _DEFAULT_TICKS, "AnimTicksPerSecond", 1e-6)


def _matrices(numbers: Floats) -> Floats:
    """(n, 16) left-handed matrices for row vectors, as ours."""
    rows = float_array(numbers, (None, 16), "matrices", np.float64).reshape(-1, 4, 4)
    return np.asarray(rows.transpose(0, 2, 1) * np.outer(_FLIP, _FLIP))


class _FrameReader:
    """Adds the frames and their meshes to a builder."""

    def __init__(self, root: Block, builder: Builder) -> None:
        self._builder = builder
        self._files = TextureFiles(builder.source)
        self._materials: dict[Block, Material] = {}
        self._named: dict[tuple[str, str], Block] = {}
        self._frames: dict[str, int] = {}
        self.matrices: dict[int, Floats] = {}
        self._placed: list[tuple[int, Block]] = []  # meshes and references, with their frame
        self._visit(root, -1)
        used = []
        for node, block in self._placed:
            if block.kind or (block := self._named.get(("mesh", block.name), block)).kind:
                used.append((node, block))
            elif node >= 0 and block.name in self._frames:
                builder.nodes[self._frames[block.name]].parent = node
        framed = {block for node, block in used if node >= 0}
        for node, block in used:
            if node >= 0 or block not in framed:
                self._add_mesh(block, node if node >= 0 else builder.add_node(Node(block.name or "mesh")))

    def channels(self, animation: Block, rate: float) -> Iterator[Channel]:
        names = [child.name for child in animation.children if child.kind in ("", "frame")]
        if animation.kind != "animation" or not names:
            return
        if names[0] not in self._frames:
            self._builder.source.warn(
                f"the keys of frame {names[0]!r} were skipped: the file has no such frame"
            )
            return
        node = self._frames[names[0]]
        for block in animation.children:
            if block.kind != "animationkey":
                continue
            numbers = Numbers(block)
            kind, count = numbers.count(), numbers.count()
            if kind not in _KEY_WIDTHS:
                raise ModelError(f"frame {names[0]!r} has keys of the unknown type {kind}")
            keys = numbers.take(count, 2 + _KEY_WIDTHS[kind])
            if (keys[:, 1] != _KEY_WIDTHS[kind]).any():
                raise ModelError(
                    f"keys of type {kind} need {_KEY_WIDTHS[kind]} numbers each, in frame {names[0]!r}"
                )
            if not count:
                continue
            keys = keys[np.argsort(keys[:, 0], kind="stable")]
            times, values = keys[:, 0] / rate, keys[:, 2:]
            if kind == _ROTATION:  # w first and conjugated, and then mirrored
                yield Channel(node, "rotation", times, values[:, [1, 2, 3, 0]] * _FLIP)
            elif kind == _SCALE:
                yield Channel(node, "scale", times, values)
            elif kind == _POSITION:
                yield Channel(node, "translation", times, values * _FLIP[:3])
            else:
                translations, rotations, scales = quaternions.decompose(_matrices(values))
                yield Channel(node, "translation", times, translations)
                yield Channel(node, "rotation", times, rotations)
                yield Channel(node, "scale", times, scales)

    def _visit(self, block: Block, node: int) -> None:
        for child in block.children:
            self._named.setdefault((child.kind, child.name), child)
            if child.kind == "frame":
                index = self._builder.add_node(Node(child.name, node))
                self._frames.setdefault(child.name, index)
                self._visit(child, index)
            elif child.kind == "frametransformmatrix" and node >= 0:
                self.matrices[node] = _matrices(Numbers(child).take(1, 16))[0]
            elif child.kind in ("mesh", "") and block.kind in ("frame", "file"):
                self._placed.append((node, child))
            if child.kind in ("mesh", "meshmateriallist"):
                self._visit(child, node)  # for the names of its materials

    def _add_mesh(self, block: Block, node: int) -> None:
        builder = self._builder
        builder.source.claim(_size(block), f"mesh {block.name!r}")
        surface = read_surface(
            block, builder.nodes[node].name or block.name or "mesh", self._materials_of, builder.source
        )
        surface.transform(np.diag(_FLIP))
        joints, inverse_binds, influences = [], [], []
        for child in block.children:
            if child.kind == "skinweights":
                numbers = Numbers(child)
                count = numbers.count()
                influences.append((numbers.integers(count), numbers.take(count)[:, 0]))
                inverse_binds.append(_matrices(numbers.take(1, 16))[0])
                joints.append(self._joint("".join(child.strings[:1]), node, inverse_binds[-1]))
        if joints:
            surface.bind(joints, inverse_binds, influences, node)
            builder.bones.update(joints)
        for mesh in surface.meshes(node, builder.source):
            builder.add_mesh(mesh, block.name)

    def _joint(self, name: str, mesh_node: int, inverse_bind: Floats) -> int:
        if name not in self._frames:
            self._builder.source.warn(
                f"the skin names a frame {name!r} that the file lacks: it was added at rest"
            )
            self._frames[name] = self._builder.add_node(Node(name, mesh_node))
            self.matrices[self._frames[name]] = np.linalg.pinv(inverse_bind)
        return self._frames[name]

    def _materials_of(self, listing: Block) -> Iterator[Material]:
        for child in listing.children:
            block = child if child.kind else self._named.get(("material", child.name))
            if block is None:
                self._builder.source.warn(f"a plain colour stands in for the missing material {child.name!r}")
                yield Material(name=child.name, color=(0.8, 0.8, 0.8))
            elif block.kind == "material":
                if block not in self._materials:
                    self._materials[block] = read_material(block, self._files, self._builder.source)
                yield self._materials[block]


def _size(block: Block) -> int:
    """A mesh is parsed again for each frame that refers to it."""
    return 512 + 4 * sum(map(len, block.data)) + sum(map(_size, block.children))
