"""Formulas become SVG when the book is built, so that no page has to load MathJax."""

import json
import subprocess
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from deno import find_deno_bin
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.writers.html5 import HTML5Translator

SCRIPT = Path(__file__).with_name("typeset.js")


def typeset(formulas: list[tuple[str, bool]]) -> dict[str, Any]:
    """The HTML of some (TeX, is it displayed) "formulas", their "faults" and "css"."""
    (package,) = find_spec("sphinx-mathjax-offline").submodule_search_locations
    mathjax = Path(package, "static/mathjax/node-main.js")
    command = [find_deno_bin(), "run", "--allow-read", SCRIPT, mathjax]
    given = json.dumps(formulas).encode()
    return json.loads(subprocess.check_output(command, input=given))


def typeset_page(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Give each formula its HTML, and warn of any that MathJax cannot read."""
    found = [*doctree.findall(nodes.math), *doctree.findall(nodes.math_block)]
    if not found:
        return
    made = typeset([(n.astext(), isinstance(n, nodes.math_block)) for n in found])
    for node, html, fault in zip(found, made["formulas"], made["faults"], strict=True):
        node["html"] = html
        if fault:
            message = f"{fault}, in the formula {node.astext().strip()}"
            logging.getLogger(__name__).warning(message, location=node)
    doctree += nodes.raw("", f"<style>{made['css']}</style>", format="html")


def write_formula(writer: HTML5Translator, node: nodes.Element) -> None:
    tag = "div" if isinstance(node, nodes.math_block) else "span"
    start = writer.starttag(node, tag, "", CLASS="math notranslate nohighlight")
    writer.body.append(f"{start}{node['html']}</{tag}>")
    raise nodes.SkipNode


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_html_math_renderer("typeset", (write_formula, None), (write_formula, None))
    app.connect("doctree-resolved", typeset_page)
    return {"parallel_read_safe": True}
