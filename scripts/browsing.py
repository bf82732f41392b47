"""A Chromium for the scripts that measure or film the widgets."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

Show = Callable[..., Page]

# Keeps in `freeze` the longest gap between its ticks.
TICKER = """<script>{
  let last = performance.now();
  globalThis.freeze = 0;
  setInterval(() => {
    freeze = Math.max(freeze, performance.now() - last);
    last = performance.now();
  }, 4);
}</script>"""


def hold_to_one_core() -> None:
    """Keep to the first core allowed, so that `taskset -c 1` chooses core 1."""
    if hasattr(os, "sched_setaffinity"):  # the browser's processes inherit it
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    else:
        print("This system cannot hold the browser to one core.")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|")


@contextmanager
def chromium() -> Iterator[Show]:
    """Gives `show(html, **settings)`: a new page, with nothing compiled or stored."""
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        path = path or playwright.chromium.executable_path
        if not Path(path).exists():
            sys.exit("No Chromium: put one on PATH, or playwright install chromium")
        browser = playwright.chromium.launch(executable_path=path)
        print(f"Chromium {browser.version}")

        def show(html: str, **settings: Any) -> Page:
            file = Path(folder, "widget.html")
            file.write_text(f"<!doctype html><meta charset=utf-8>{html}", "utf-8")
            page = browser.new_page(**settings)
            page.set_default_timeout(120_000)
            page.goto(file.as_uri())
            return page

        yield show
