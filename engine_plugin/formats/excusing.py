"""Reads the parts of a file that a model can do without."""

from collections.abc import Iterator
from contextlib import contextmanager

from engine_plugin.assets.errors import LimitError
from engine_plugin.formats.source import Source


@contextmanager
def optional_part(source: Source, what: str) -> Iterator[None]:
    """Turns a fault in the data into a warning, and goes on after the block."""
    try:
        yield
    except LimitError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if type(error) is KeyError else str(error)[:200]
        source.warn(f"{what} is damaged, and was left out: {cause}")
