"""A chapter's own functions and settings, for scripts that run them at length."""

import json
from pathlib import Path
from types import ModuleType

NOTEBOOKS = Path(__file__).resolve().parents[1] / "notebooks"


def definitions(number: int) -> ModuleType:
    """Run the chapter's cells that are tagged `definitions`, as a module."""
    (path,) = NOTEBOOKS.glob(f"{number:02}_*.ipynb")
    chapter = ModuleType("__main__")
    for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
        if {"setup", "definitions"} & set(cell["metadata"].get("tags", [])):
            exec(compile("".join(cell["source"]), path.name, "exec"), vars(chapter))
    return chapter
