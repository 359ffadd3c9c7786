"""Every example of the manual runs, a page at a time, and every link leads somewhere."""

import re
import shutil
import sys
import types

import pytest

from engine_plugin import bundled_character
from tests.support import ROOT, corpus

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FROM_CORPUS = {"hero.fbx": "fbx/pab/arnaud.fbx", "walk.fbx": "fbx/pab/walk.fbx", "run.fbx": "fbx/pab/run.fbx"}


def examples(page):
    """The page's Python blocks, with everything else blanked so that line numbers are the page's."""
    parts = re.split(r"^```python\n(.*?)^```$", page.read_text(encoding="utf-8"), flags=re.M | re.S)
    return "".join(part if index % 2 else "\n" * (part.count("\n") + 1) for index, part in enumerate(parts))


@pytest.mark.filterwarnings("ignore::engine_plugin.ModelWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page).strip()], ids=lambda page: page.name
)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch, request):
    code = examples(page)
    bundled_character().save(tmp_path / "hero.glb")
    for name, source in FROM_CORPUS.items():
        if name in code:
            shutil.copy(corpus.path(source), tmp_path / name)
    monkeypatch.chdir(tmp_path)
    if "window" in code:
        request.getfixturevalue("window")
        import pyglet

        before = set(pyglet.app.windows)

        def run_briefly():
            for _ in range(3):
                pyglet.clock.tick()
                for window in set(pyglet.app.windows) - before:
                    window.switch_to()
                    window.dispatch_event("on_draw")
                    window.dispatch_events()

        monkeypatch.setattr(pyglet.app, "run", run_briefly)
        monkeypatch.setattr(pyglet.clock, "_default", pyglet.clock.Clock())
        request.addfinalizer(lambda: [window.close() for window in set(pyglet.app.windows) - before])
    # numba imports a kernel's module, and a saved world finds a class in its own.
    monkeypatch.setitem(sys.modules, "example", module := types.ModuleType("example"))
    exec(compile(code, str(page), "exec"), vars(module))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"^```.*?^```$|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)$", path.read_text(encoding="utf-8"), flags=re.M)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
