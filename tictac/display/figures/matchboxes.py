"""Figures of MENACE's boxes and beads, for chapter 3."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from tictac.display import plots
from tictac.game import Board
from tictac.labels import BEADS

Beads = Mapping[int, int]  # how many there are for each cell

CARD, TRAY, EDGE = "#f3e2bd", "#faf4e6", "#b0955c"
TRAY_HOLDS = 30


def _bead(ax: Axes, x: float, y: float, cell: int, size: float = 11) -> None:
    """Nine colours cannot all be told apart, so each bead shows its cell too."""
    _, colour, ink = BEADS[cell]
    disc = {"boxstyle": "circle,pad=0.25", "fc": colour, "ec": plots.GREY}
    ax.text(x, y, str(cell), ha="center", va="center", size=size, c=ink, bbox=disc)


def plot_matchbox(label: Board, beads: Beads) -> Axes:
    """Draw an open box: the position on its sleeve, and the beads in its tray."""
    loose = [cell for cell, count in beads.items() for _ in range(count)]
    if len(loose) > TRAY_HOLDS:
        raise ValueError(f"the tray has room for {TRAY_HOLDS} beads, not {len(loose)}")
    _, ax = plt.subplots(figsize=(plots.WIDTH, 2.9))
    ax.add_patch(Rectangle((3, -0.75), 5, 3.5, fc=TRAY, ec=EDGE, lw=4, zorder=-2))
    ax.add_patch(Rectangle((-1, -0.9), 4, 3.8, fc=CARD, ec=EDGE, lw=2, zorder=-1))
    plots.draw_board(ax, label, inches=1.8)
    for cell in beads:
        _bead(ax, cell % 3, cell // 3, cell)
    rng = np.random.default_rng(0)
    for cell, place in zip(loose, rng.random(TRAY_HOLDS).argsort(), strict=False):
        x, y = np.array([place % 6 * 0.76, place // 6 * 0.64]) + rng.random(2) * 0.12
        _bead(ax, 3.55 + x, y - 0.34, cell)
    ax.text(1, 3.3, "the label: a position", ha="center", va="center")
    ax.text(5.5, 3.3, "the tray: beads for its moves", ha="center", va="center")
    ax.set(xlim=(-1.1, 8.1), ylim=(3.6, -1))
    return ax


def plot_lookup(
    board: Board, label: Board, cells: Sequence[int], bead: int
) -> list[Axes]:
    """Follow one move from the board to a box, to a bead, and back to the board."""
    axes = plots.panels(4, caption=0.55)
    plots.draw_board(axes[0], board, "1. the position\non the board")
    plots.draw_board(axes[1], label, "2. the label\nof its box")
    plots.draw_board(axes[2], label, "3. a bead\nis drawn", highlight=[bead])
    _bead(axes[2], bead % 3, bead // 3, bead)
    move = cells[bead]
    plots.draw_board(
        axes[3], board.play(move), "4. the move,\nturned back", highlight=[move]
    )
    return axes


def plot_changes(
    trail: Sequence[tuple[Board, int]],
    before: Mapping[Board, Beads],
    after: Mapping[Board, Beads],
) -> list[Axes]:
    """Count the beads in each box that a game opened, before and after learning."""
    axes = plots.panels(2 * len(trail), len(trail))
    for row, (when, cabinet) in enumerate([("before", before), ("after", after)]):
        for turn, (label, bead) in enumerate(trail):
            ax, title = axes[row * len(trail) + turn], f"turn {turn + 1}, {when}"
            plots.draw_board(ax, label, title, notes=cabinet[label], highlight=[bead])
    return axes


def plot_first_box(history: Sequence[Beads]) -> Axes:
    """Plot each colour's beads after every game, beside the chances they end at."""
    _, (ax, side) = plt.subplots(1, 2, width_ratios=(5, 2))
    counts = np.array([[beads[cell] for cell in range(9)] for beads in history])
    end, gap, height = len(history) - 1, counts.max() / 13, -np.inf
    for cell in counts[-1].argsort().tolist():
        ax.plot(counts[:, cell], color=BEADS[cell][1], linewidth=1.6)
        height = max(counts[-1, cell], height + gap)  # so that no two labels overlap
        ax.plot([end, 1.09 * end], [counts[-1, cell], height], ":", c=plots.GREY, lw=1)
        _bead(ax, 1.11 * end, height, cell, size=8)
    ax.set(xlabel="games played", ylabel="beads in the first box", xlim=(0, 1.16 * end))
    plots.draw_probabilities(
        side, Board(), counts[-1] / max(counts[-1].sum(), 1), "first move now"
    )
    return ax  # type: ignore[no-any-return]


def plot_losses(
    games: Sequence[int], crowds: Mapping[str, ArrayLike], marks: Sequence[int] = ()
) -> Axes:
    """Plot each crowd's (machines, games) chances of losing, with lines at `marks`."""
    _, ax = plt.subplots(figsize=(plots.WIDTH, 3.8))
    for name, losses in crowds.items():
        plots.plot_spread(games, losses, name, percent=True, ax=ax)
    ax.set(xscale="log", xlabel="games played", ylabel="chance of losing the next game")
    ax.set(xlim=(games[0], games[-1]), ylim=(0, 1))
    tens = [10**n for n in range(len(str(games[-1])))]
    roomy = [ten for ten in tens if all(not 0.5 < ten / mark < 2 for mark in marks)]
    ax.set_xticks(sorted([*roomy, *marks]))
    ax.xaxis.set(major_formatter="{x:,.0f}", minor_locator=NullLocator())
    for mark in marks:
        ax.axvline(mark, color=plots.GREY, linestyle=":", linewidth=1.2)
    return ax


def plot_exams(
    games: Sequence[int], marks: Mapping[str, Mapping[str, ArrayLike]]
) -> list[Axes]:
    """Plot `marks[teacher][examiner]`, (pauses, machines), a panel for each exam."""
    examiners = list(next(iter(marks.values())))
    figure, _ = plt.subplots(1, len(examiners), sharey=True, figsize=(plots.WIDTH, 3.8))
    for ax, examiner in zip(figure.axes, examiners, strict=True):
        for teacher, exams in marks.items():
            defeats = np.transpose(exams[examiner])
            plots.plot_spread(games, defeats, teacher, percent=True, ax=ax)
        ax.set(title=f"examined by {examiner}", xlabel="games played", xscale="log")
        ax.xaxis.set(major_formatter="{x:,.0f}", minor_locator=NullLocator())
        ax.legend().remove()
    figure.axes[0].set(ylabel="chance of defeat", ylim=(0, 1))
    lines, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(lines, names, title="taught by", loc="outside lower center", ncols=3)
    return figure.axes


def plot_trade_off(games: Sequence[int], habits: Mapping[str, ArrayLike]) -> Axes:
    """Plot each habit's (machines, games, 2) wins: in training, and when greedy."""
    figure, axes = plt.subplots(1, 2, sharey=True, figsize=(plots.WIDTH, 3.8))
    for side, title in enumerate(["while it is learning", "if it then plays greedily"]):
        for name, wins in habits.items():
            runs = np.asarray(wins)[:, :, side]
            plots.plot_spread(games, runs, name, percent=True, ax=axes[side])
        axes[side].set(title=title, xlabel="games played")
        axes[side].get_legend().remove()
    axes[0].set(ylabel="share of games won", ylim=(0.5, 1))
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3
    )
    return axes[0]  # type: ignore[no-any-return]
