"""Figures of the game tree, its size and its values, for chapters 1 and 2."""

from collections.abc import Callable, Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from tictac.display import plots
from tictac.game import Board
from tictac.players import SampledScore


def plot_tree(root: Board, label: Callable[[Board], object] | None = None) -> Axes:
    """Draw every way to finish a game that has at most three cells left.

    `label` writes under each board; without it, the leaves show their results.
    """
    if len(root.legal_moves) > 3:
        raise ValueError("a tree fits the page only with at most three cells left")

    def leaves(board: Board) -> int:
        return sum(leaves(board.play(move)) for move in board.legal_moves) or 1

    def result(board: Board) -> str:
        return f"{board.winner} wins" if board.winner else "draw" * board.is_over

    def draw(board: Board, left: float, level: int, newest: list[int]) -> None:
        x, y = left + leaves(board) / 2, 1.5 * level
        inset = ax.inset_axes((x - 0.45, y, 0.9, 0.9), transform=ax.transData)
        plots.draw_board(inset, board, highlight=newest, inches=0.7)
        paper = {"fc": "white", "ec": "none", "pad": 1}
        text = str((label or result)(board))
        ax.text(x, y + 0.9, text, ha="center", va="top", bbox=paper)
        for move in board.legal_moves:
            child = board.play(move)
            ends = (
                [x, left + leaves(child) / 2],
                [y + (1.13 if label else 0.92), y + 1.5],
            )
            ax.plot(*ends, color=plots.GREY, linewidth=1)
            draw(child, left, level + 1, [move])
            left += leaves(child)

    depth = len(root.legal_moves)
    _, ax = plt.subplots(figsize=(plots.WIDTH, 1.25 * depth + 1))
    ax.set(xlim=(-0.9, leaves(root)), ylim=(1.5 * depth + 1.2, 0))
    ax.set_axis_off()
    for level in range(depth):
        mover = "XO"[("XO".index(root.turn) + level) % 2]
        ax.text(
            -0.9, 1.5 * level + 0.45, f"{mover} to\nmove", va="center", style="italic"
        )
    draw(root, 0, 0, [])
    return ax


def plot_lengths(counts: Mapping[tuple[int, str | None], int]) -> Axes:
    """Draw a bar for each length of game, from counts by (length, winner)."""
    _, ax = plt.subplots()
    lengths = sorted({length for length, _ in counts})
    bottom = np.zeros(len(lengths))
    for winner, name, colour, hatch in [
        ("X", "X wins", plots.BLUE, ""),
        ("O", "O wins", plots.RED, "//"),
        (None, "draw", plots.PALE, ""),
    ]:
        heights = [counts.get((length, winner), 0) for length in lengths]
        bars = ax.bar(
            lengths,
            heights,
            bottom=bottom,
            label=name,
            fc=colour,
            ec="white",
            hatch=hatch,
        )
        bottom += heights
    ax.bar_label(bars, [f"{total:,.0f}" for total in bottom], padding=2)
    ax.set(xlabel="moves in the game", ylabel="games", xticks=lengths)
    ax.set_ylim(0, 1.1 * bottom.max())
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.legend(loc="upper left")
    return ax


def plot_growth(counts: Mapping[str, Sequence[int]]) -> Axes:
    """Plot named counts for each level of the tree, on a logarithmic scale."""
    levels = {"step": range(10), **counts}
    ax = plots.plot_curves(levels, list(counts), xlabel="moves made", ylabel="how many")
    ax.set(yscale="log", xticks=range(10), xlim=(0, 10.5))
    ax.yaxis.set_major_formatter("{x:,.0f}")
    for values in counts.values():
        ax.text(9.1, values[-1], f"{values[-1]:,}", va="center")
    return ax


def signed(value: int) -> str:
    """Write a position's value as +1, 0 or -1."""
    return f"{value:+}" if value else "0"


def plot_move_values(
    boards: Sequence[Board], values: Sequence[Mapping[int, int]], titles: Sequence[str]
) -> list[Axes]:
    """Say in each empty cell whether it wins, draws or loses, and shade the best."""
    axes = plots.panels(len(boards), 2)
    for ax, board, worth, title in zip(axes, boards, values, titles, strict=True):
        notes = {move: ("lose", "draw", "win")[v + 1] for move, v in worth.items()}
        shades = {move: 0.4 for move in worth if worth[move] == max(worth.values())}
        plots.draw_board(ax, board, title, notes=notes, shades=shades)
    return axes


def plot_intervals(samples: Sequence[SampledScore], truth: float) -> Axes:
    """Draw each sampled win rate with its interval, crossing out those that miss."""
    _, ax = plt.subplots()
    for run, sample in enumerate(samples, 1):
        low, high = sample.interval()
        colour, marker = (plots.BLUE, "o") if low <= truth <= high else (plots.RED, "X")
        ax.plot([run, run], [low, high], color=colour, linewidth=1.2)
        ax.plot(run, sample.win, marker, color=colour, ms=4 if marker == "o" else 9)
    ax.axhline(truth, color=plots.INK, ls="--", lw=1.2, label=f"exact: {truth:.2%}")
    ax.set(xlabel="run of the benchmark", ylabel="share of games won")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1))
    return ax
