"""Fixtures that several folders of tests share."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from chapter_code import definitions
from exercise_cells import exercises_in

ROOT = Path(__file__).resolve().parents[1]


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA GPU")


def notebook_path(number):
    (path,) = ROOT.glob(f"notebooks/{number:02}_*.ipynb")
    return path


@pytest.fixture(scope="session")
def chapter():
    """chapter(N) runs that notebook's `definitions` cells and returns their names."""

    return functools.cache(lambda number: vars(definitions(number)))


@pytest.fixture
def solution(chapter, capsys, tmp_path, monkeypatch):
    """solution(N, k) runs exercise N.k's stub, then its printed solution.

    Both run on top of the chapter's definitions, in an empty folder. It returns what
    the solution prints.
    """
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)

    def run(number, k):
        exercise = exercises_in(notebook_path(number))[k - 1]
        assert exercise.solution, f"exercise {exercise.number} prints no Python"
        names = dict(chapter(number))
        exec(exercise.stub, names)
        capsys.readouterr()
        exec(exercise.solution, names)
        return capsys.readouterr().out

    yield run
    plt.close("all")


@pytest.fixture(scope="session")
def built_book(tmp_path_factory):
    """The HTML folder of a fresh build, or the folder that TICTAC_BOOK names."""
    if "TICTAC_BOOK" in os.environ:
        return Path(os.environ["TICTAC_BOOK"]).resolve()
    out = tmp_path_factory.mktemp("book")
    build = subprocess.run(
        [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
        + ["build", ROOT, "--path-output", out, "--warningiserror", "--keep-going"],
        capture_output=True,
        text=True,
    )
    assert build.returncode == 0, build.stdout[-2000:] + build.stderr
    return out / "_build" / "html"
