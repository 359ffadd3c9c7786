"""An avatar in the `extras` of a file that we save. docs/assets.md describes the fields."""

import base64
import json

from engine_plugin.assets.avatar import (
    Avatar,
    Constraint,
    Expression,
    Gaze,
    SpringBone,
    SpringCollider,
    with_joints,
)
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.vrm import checks

_LISTS = "expressions", "springs", "colliders", "constraints"


def avatar_text(avatar: Avatar) -> str:
    fields = avatar._asdict() | {name: [one._asdict() for one in getattr(avatar, name)] for name in _LISTS}
    fields |= {
        "gaze": avatar.gaze and avatar.gaze._asdict(),
        "thumbnail": base64.b64encode(avatar.thumbnail).decode(),
    }
    return json.dumps(fields)


def restore_avatar(text: str, builder: Builder) -> None:
    with optional_part(builder.source, "its avatar"):
        saved, nodes = json.loads(text), {node.name: index for index, node in enumerate(builder.nodes)}
        colliders = tuple(checks.checked_collider(SpringCollider(**one)) for one in saved["colliders"])
        avatar = Avatar(
            tuple(
                checks.checked_expression(Expression(**one), len(builder.morphs))
                for one in saved["expressions"]
            ),
            checks.checked_gaze(Gaze(**saved["gaze"])) if saved["gaze"] else None,
            tuple(checks.checked_spring(SpringBone(**one), len(colliders)) for one in saved["springs"]),
            colliders,
            tuple(checks.checked_constraint(Constraint(**one)) for one in saved["constraints"]),
            tuple((str(part), str(seen)) for part, seen in saved["first_person"]),
            json.dumps({**json.loads(saved["meta_json"])}),
            base64.b64decode(saved["thumbnail"]),
            bool(saved["is_clip"]),
        )
        builder.avatar = with_joints(avatar, nodes.__getitem__)
