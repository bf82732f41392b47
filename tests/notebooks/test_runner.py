"""The script that stores outputs, and how nbval compares them."""

import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from address import ROOT
from run_notebooks import main

BOARD = """
import tictac
tictac.play("random")
"""
BAR = """
import sys
from tqdm import tqdm
for _ in tqdm(range(3), "Training", file=sys.stdout, mininterval=0):
    open("saved.txt", "w").close()
"""
SAVE = """
from pathlib import Path
from tictac.saving import unused_name
path = Path(unused_name("mine.txt"))
path.write_text("the chapter's")
print("Saved as", path)
"""


def write(path, *sources):
    setup = new_code_cell("import tictac", metadata={"tags": ["setup"]})
    cells = [new_markdown_cell("# 6. Six"), setup, *map(new_code_cell, sources)]
    nbformat.write(new_notebook(cells=cells), path)


def test_stores_clean_outputs(tmp_path, capsys, sanitise):
    path = tmp_path / "06_six.ipynb"
    write(path, BAR, BOARD)
    assert main([str(path)]) == 0
    assert "s CPU" in capsys.readouterr().out
    assert list(tmp_path.iterdir()) == [path]
    notebook = nbformat.read(path, as_version=4)
    assert set(notebook.metadata) == {
        "kernelspec",
        "language_info",
        "accelerator",
        "colab",
    }
    (bar,), (board,) = (cell.outputs for cell in notebook.cells[2:])
    assert bar.text.startswith("Training: 100%")
    assert "\r" not in bar.text
    assert set(board.data) == {"text/html", "text/plain"}
    assert sanitise(board.data["text/html"]).strip() == "BOARD"


def test_a_failing_notebook_is_left_as_it_was(tmp_path, capsys):
    path = tmp_path / "06_six.ipynb"
    write(path, "1 / 0")
    before = path.read_bytes()
    assert main([str(path)]) == 1
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert path.read_bytes() == before


@pytest.mark.slow
def test_nbval_neither_sees_nor_leaves_files_beside_a_notebook(tmp_path):
    path, mine = tmp_path / "06_six.ipynb", tmp_path / "mine.txt"
    write(path, SAVE)
    assert main([str(path)]) == 0
    mine.write_text("the reader's")
    command = ["-m", "pytest", "-c", ROOT / "pyproject.toml", "--nbval", path]
    run = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert "2 passed" in run.stdout, run.stdout
    assert set(tmp_path.iterdir()) == {path, mine}
    assert mine.read_text() == "the reader's"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "Pretraining: 100%|████| 3000/3000 [00:20<00:00, 150.00it/s, loss=1.400]",
            "Pretraining:  45%|█▊  | 1350/3000 [01:02<01:15, 21.7it/s, loss=1.512]",
        ),
        ("Training on cpu", "Training on cuda:0 (Tesla T4)"),
        ("It took 0.3 s", "It took 1,250 ms"),
    ],
)
def test_sanitiser_overlooks_the_hardware(one, other, sanitise):
    assert sanitise(one) == sanitise(other)


@pytest.mark.parametrize(
    "text", ["wins 96.2%, loss 1.400", "255,168 games", "8 symmetries", "It learned."]
)
def test_sanitiser_leaves_results_alone(text, sanitise):
    assert sanitise(text) == text
    assert sanitise(f"A: 100%|█| 1/1 [00:01]\n{text}").endswith(text)
