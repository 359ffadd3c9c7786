"""Prepares a spring chain's bones for kernels/layers/spring_contacts.py."""

import numpy as np

from engine_plugin.anatomy.humanoid import figure_of
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import inverse, rotate
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers import springs
from engine_plugin.kernels.layers.spring_contacts import WORK_SIZE, ContactsRecord, StrandRecord
from engine_plugin.kernels.runtime.memory import Buffer, RecordArray
from engine_plugin.layers.leg_plan import model_rotation
from engine_plugin.tables.shape_table import ShapeTable

_MOST_POINTS = 14
_WIDE = 0.6  # A bone is a sheet if its skin strays this share of its length from it.


def contacts_of(rig: Rig, bones: Floats, shapes: ShapeTable, radius: float, linked: bool) -> ContactsRecord:
    """`bones` has a row for each, as kernels/layers/springs.py describes it."""
    rest, joints = rig.rest_pose, bones[:, springs.JOINT].astype(int)
    pivots = rest.matrices[joints, :3, 3]
    tips = pivots + np.einsum("bij,bj->bi", rest.matrices[joints, :3, :3], bones[:, springs.TIP :])
    depths = np.zeros(len(bones), int)
    for row, above in enumerate(bones[:, springs.ABOVE].astype(int).tolist()):
        depths[row] = depths[above] + 1 if above >= 0 else 0
    order = np.argsort(depths, kind="stable")
    joints, pivots, tips, depths = joints[order], pivots[order], tips[order], depths[order]
    carriers = np.append(np.argsort(order), -1)[bones[order, springs.ABOVE].astype(int)]
    neighbours = np.full(len(bones), -1)
    for rows in (np.flatnonzero(depths == depth) for depth in np.unique(depths) if linked):
        for one, other in _neighbours(tips[rows]):
            neighbours[rows[one]] = rows[other]

    strands: list[StrandRecord] = []
    for joint, pivot, tip, depth, other in zip(
        joints.tolist(), pivots, tips, depths, neighbours, strict=True
    ):
        points = _points(rig, joint, pivot, tip)
        strands.append(
            StrandRecord.of(
                joint=joint,
                above=carriers[len(strands)],
                depth=depth,
                reach=np.linalg.norm(points - pivot, axis=1).max() + radius,
                point_count=len(points),
                points=Buffer.of(rotate(inverse(model_rotation(rest, joint)), points - pivot), np.float64),
                gaps=Buffer.of(_gaps(shapes.rest, points, radius), np.float64),
                neighbour=other,
                width=np.linalg.norm(tips[other] - tip),
                link_gaps=Buffer.of(_gaps(shapes.rest, (tip + tips[other])[None] / 2, radius), np.float64),
            )
        )
    return ContactsRecord.of(
        count=len(strands),
        strands=RecordArray(strands),
        shapes=shapes,
        near=Buffer(len(shapes.rest), np.int64),
        work=Buffer(WORK_SIZE * len(strands), np.float64),
    )


def _points(rig: Rig, joint: int, pivot: Floats, tip: Floats) -> Floats:
    """The tip and the middle of a bone, and for a sheet also points spread over its skin."""
    figure, points = figure_of(rig), [tip, (pivot + tip) / 2]
    skin, length = figure.skin_points[figure.skin_rows(joint)], float(np.linalg.norm(tip - pivot))
    is_sheet = (
        len(skin) > 3
        and 2 * np.linalg.norm(np.cross(skin - pivot, tip - pivot), axis=1).max() > _WIDE * length**2
    )
    # What is near the pivot has no lever to get out with.
    skin = skin[np.linalg.norm(skin - pivot, axis=1) > 0.4 * length]
    while is_sheet and not figure.children[joint] and len(points) < min(_MOST_POINTS, len(skin)):
        points.append(skin[np.linalg.norm(skin[:, None] - points, axis=-1).min(axis=1).argmax()])
    return np.array(points)


def _gaps(shapes: Floats, points: Floats, radius: float) -> Floats:
    """(points, shapes). A point that rests inside a capsule may stay as deep as that."""
    starts, lines = shapes[:, :3], shapes[:, 3:6] - shapes[:, :3]
    ways = points[:, None] - starts
    shares = np.clip((ways * lines).sum(axis=-1) / ((lines**2).sum(axis=1) + 1e-300), 0, 1)
    resting = np.linalg.norm(ways - shares[..., None] * lines, axis=-1)
    return np.where(shapes[:, 6] > 0, np.minimum(shapes[:, 6] + radius, resting), radius)


def _neighbours(tips: Floats) -> list[tuple[int, int]]:
    """Round their middle, or along their row.

    A gap much wider than the others stays open, as a cape's front does.
    """
    if len(tips) < 2:
        return []
    centred = tips - tips.mean(axis=0)
    spreads, axes = np.linalg.eigh(centred.T @ centred)
    across, along = (centred @ axes[:, 1:]).T
    is_row = spreads[1] < 0.1 * spreads[2]
    order = np.argsort(along if is_row else np.arctan2(across, along))
    pairs = np.column_stack([order, np.roll(order, -1)])
    widths = np.linalg.norm(tips[pairs[:, 0]] - tips[pairs[:, 1]], axis=1)
    is_open = is_row or widths.max() > 1.7 * np.median(widths)
    return [(a, b) for at, (a, b) in enumerate(pairs.tolist()) if not (is_open and at == widths.argmax())]
