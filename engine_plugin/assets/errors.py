"""The errors and warnings that assets raise."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class ModelError(ValueError):
    """A file, or the arrays of a model, cannot be used. The message gives the source and the cause."""


class LimitError(ModelError):
    """A model is too large. No reader makes up for that by leaving a piece out."""


class ModelWarning(UserWarning):
    """A model loaded, but without something that its file asked for."""


class UnknownNameError(KeyError, ValueError):
    """No clip, joint, part or parameter has this name. The message suggests the nearest ones."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would print the message in quotes


def unknown_name(kind: str, name: object, known: Iterable[str]) -> UnknownNameError:
    """The error for a `kind` of thing that has no such `name`."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    wanted = str(name).lower()
    containing = [lower for lower in by_lower if wanted and wanted in lower]
    words = re.findall(r"[^\W_]+", wanted)  # "hand_r" is near "right_hand"
    containing += [
        lower
        for lower in by_lower
        if len(words) > 1 and all(re.search(rf"(?<![^\W_]){word}", lower) for word in words)
    ]
    nearest = list(dict.fromkeys(containing[:3] + get_close_matches(wanted, by_lower)))[:4]
    if nearest:
        hint = f"Did you mean {' or '.join(repr(by_lower[lower]) for lower in nearest)}?"
    elif by_lower:
        shown = ", ".join(map(repr, list(by_lower.values())[:8]))
        hint = f"There are: {shown}{', ...' if len(by_lower) > 8 else ''}."
    else:
        hint = "There are none."
    return UnknownNameError(f"No {kind} named {name!r}. {hint}")
