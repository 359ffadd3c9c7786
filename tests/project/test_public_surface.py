"""A released name, argument or flag stays. `python -m tests.support.surface` pins what has been added."""

from tests.support import api_page, surface


def test_the_surface_is_the_pinned_one():
    pinned, found = set(surface.PINNED.read_text(encoding="utf-8").splitlines()), set(surface.lines())
    assert sorted(pinned - found) == [], "games rely on these"
    assert sorted(found - pinned) == [], "pin these, or make them private"


def test_the_reference_is_up_to_date():
    assert api_page.PATH.read_text(encoding="utf-8") == api_page.text()
