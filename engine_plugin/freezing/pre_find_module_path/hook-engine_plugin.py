"""Shows PyInstaller where the package is, which it cannot tell of an editable install."""

from pathlib import Path
from typing import Any

import engine_plugin


def pre_find_module_path(api: Any) -> None:
    api.search_dirs = [str(Path(engine_plugin.__file__).parents[1])]
