"""Formulas are typeset when the book is built."""

import subprocess
import sys
from pathlib import Path

import pytest

EXTENSIONS = Path(__file__).resolve().parents[2] / "book/_ext"
CONFIG = f"""
import sys
sys.path.append({str(EXTENSIONS)!r})
extensions = ["myst_parser", "tictac_maths"]
myst_enable_extensions = ["dollarmath"]
html_math_renderer = "typeset"
"""


def build(folder, text):
    (folder / "conf.py").write_text(CONFIG, "utf-8")
    (folder / "index.md").write_text(f"# Title\n\n{text}\n", "utf-8")
    command = [sys.executable, "-m", "sphinx", "-qW", folder, folder / "out"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.slow
def test_formulas_are_drawn_in_line_and_on_their_own(tmp_path):
    done = build(tmp_path, "If $a < β$ then\n\n$$\\frac{a}{b}$$")
    assert done.returncode == 0, done.stderr
    html = (tmp_path / "out/index.html").read_text("utf-8")
    assert html.count("<mjx-container") == 2
    assert html.count('jax="SVG" display="true"') == 1
    assert "<mo>&lt;</mo><mi>β</mi>" in html


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tex", "cause"),
    [(r"\fracc{a}{b}", "Undefined control sequence"), ("x^{2", "missing close brace")],
)
def test_a_mistake_in_a_formula_stops_the_build(tmp_path, tex, cause):
    done = build(tmp_path, f"So $x$ is ${tex}$.")
    assert done.returncode != 0
    assert cause in done.stderr and tex in done.stderr and "index.md:3" in done.stderr
