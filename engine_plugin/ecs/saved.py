"""Checks what a game hands to `set_state`."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from engine_plugin.assets.errors import UnknownNameError

VERSION = 1


@contextmanager
def reading(state: Mapping[str, Any], owner: str) -> Iterator[None]:
    """Checks the version, and turns any fault in the data into one clear error."""
    try:
        if state["version"] > VERSION:
            raise ValueError(f"it has version {state['version']}, and this esper-rig reads up to {VERSION}")
        yield
    except UnknownNameError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"state is not what {owner}.get_state() gives: {cause}") from None


def check_keys(state: object, keys: Collection[str], owner: str, added: Collection[str] = ()) -> None:
    """For a state that has no version: it must hold these keys, and no others but those `added` later."""
    if not isinstance(state, Mapping):
        cause = f"it is {state!r:.80}"
    elif missing := [key for key in keys if key not in state and key not in added]:
        cause = f"it lacks {missing[0]!r}"
    elif unknown := [key for key in state if key not in keys and key not in added]:
        cause = f"it has {unknown[0]!r}"
    else:
        return
    raise ValueError(f"state must come from {owner}.get_state(), with {', '.join(keys)}: {cause}")
