"""Pictures of what is inside a model, for chapter 10."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike

from tictac.display import plots
from tictac.display.drawing import (
    canvas,
    draw_arrow,
    draw_signed,
    frame,
    write,
)
from tictac.game.board import Board, unchecked

_BY_KIND = [0, 2, 6, 8, 1, 3, 5, 7, 4]  # corners, edges, centre


def plot_similarities(grids: Mapping[str, ArrayLike]) -> list[Axes]:
    """Draw named 9 by 9 tables of cells, with corners, edges and centre grouped."""
    figure, _ = plt.subplots(1, len(grids), figsize=(plots.WIDTH, 3.3), squeeze=False)
    axes = figure.axes[:]
    for ax, (title, grid) in zip(axes, grids.items(), strict=True):
        grouped = np.asarray(grid)[np.ix_(_BY_KIND, _BY_KIND)]
        draw_signed(ax, grouped, 1, title, _BY_KIND, _BY_KIND, None)
        for middle in 1.5, 5.5:
            frame(ax, middle, middle, 4, 4, ec=plots.INK)
        ax.set(xlabel="cell", aspect=1)
        ax.tick_params(labelsize=9)
    axes[0].set_ylabel("cell")
    figure.colorbar(
        axes[0].images[0], ax=axes, location="bottom", shrink=0.5, label="similarity"
    )
    return axes


def plot_splits(real: Mapping[str, float], every: Mapping[str, list[float]]) -> Axes:
    """Draw each model's score for the real split among its scores for every split."""
    _, ax = plt.subplots(figsize=(plots.WIDTH, 1.2 + 0.4 * len(real)))
    for row, name in enumerate(real):
        scores = every[name]
        others = ax.scatter(scores, [row] * len(scores), 90, plots.GREY, marker="|")
        ours = ax.scatter(real[name], row, 60, plots.RED, marker="D")
    ax.set_yticks(range(len(real)), list(real))
    ax.set(ylim=(len(real) - 0.5, -0.5), xlabel="similarity within, less that between")
    ax.legend(
        [ours, others], ["corners and edges", "any other split"], ncols=2, **plots.ABOVE
    )
    return ax


def plot_looks(looks: Mapping[str, ArrayLike]) -> list[Axes]:
    """Draw named (H, T) attention weights, two to a row, labelled by who moved."""
    rows = (len(looks) + 1) // 2
    figure, _ = plt.subplots(rows, 2, figsize=(plots.WIDTH, 2.1 * rows))
    for ax, (title, weights) in zip(figure.axes, looks.items(), strict=False):
        grid = 100 * np.asarray(weights)
        movers = ["start", *"XOXOXOXOX"][: grid.shape[1]]
        heads = range(len(grid))
        plots.plot_heatmap(grid, heads, movers, fmt="{:.0f}", ax=ax, vmin=0, vmax=35)
        ax.set(title=title, xlabel="token looked at", ylabel="head")
        ax.tick_params(labelsize=9)
    return figure.axes


def plot_shares(
    table: Mapping[str, Mapping[str, float]], title: str, *, lowest: float = 0
) -> Axes:
    """Draw {row: {column: share}} as percentages, with no colour at `lowest`."""
    shares = [list(row.values()) for row in table.values()]
    columns = [fill(name, 11) for name in next(iter(table.values()))]
    ax = plots.plot_heatmap(
        shares, list(table), columns, fmt="{:.0%}", vmin=lowest, vmax=1
    )
    ax.set_xticks(range(len(columns)), columns, rotation=0, ha="center")
    ax.set_title(title)
    return ax


def plot_levels(levels: Mapping[str, ArrayLike]) -> Axes:
    """Draw a histogram of a probe's results for each named kind of cell."""
    _, ax = plt.subplots(figsize=(plots.WIDTH, 2.8))
    bins = np.linspace(-0.5, 1.7, 56).tolist()
    styles = (plots.GREY, ""), (plots.ORANGE, "//"), (plots.BLUE, "..")
    for (name, values), (colour, hatch) in zip(levels.items(), styles, strict=True):
        style: dict[str, Any] = {"fc": to_rgba(colour, 0.5), "ec": colour}
        ax.hist(values, bins, histtype="stepfilled", hatch=hatch, label=name, **style)
    ax.axvline(0.5, color=plots.INK, lw=1, ls="--")
    ax.set(xlabel='result of the probe for "taken"', ylabel="held-out cells")
    ax.legend(ncols=3, **plots.ABOVE)
    return ax


def plot_probe() -> Axes:
    """Draw the residual stream, and the three points at which we probe it."""
    ax = canvas(-0.1, 10.1, -0.2, 3.9)
    stages = "embed", "attention", "MLP", "logits"
    colours = plots.GREEN, plots.SKY, plots.ORANGE, plots.PINK
    for i, (name, colour) in enumerate(zip(stages, colours, strict=True)):
        x = 2.8 * i
        frame(ax, x + 0.8, 0.4, 1.6, 0.8, fc=to_rgba(colour, 0.3))
        write(ax, x + 0.8, 0.4, name)
        if name != "logits":
            draw_arrow(ax, (x + 1.6, 0.4), (x + 2.8, 0.4), plots.INK)
            ax.plot(x + 2.2, 0.4, "o", color=plots.INK)
            draw_arrow(ax, (x + 2.2, 0.4), (x + 2.2, 1.8))
            ax.text(x + 2.3, 1.25, "12 numbers", va="center", size=9)
            frame(ax, x + 2.2, 2.15, 1.4, 0.7, ec="black", ls="--")
            write(ax, x + 2.2, 2.15, "probe")
            draw_arrow(ax, (x + 2.2, 2.5), (x + 2.2, 3.1))
            write(ax, x + 2.2, 3.45, "is cell 4 taken?")
    return ax


def plot_readings(boards: Sequence[Board], readings: ArrayLike) -> list[Axes]:
    """Draw boards above readings of them (0 empty, 1 mine, 2 theirs), errors shaded."""
    axes = plots.panels(2 * len(boards), len(boards))
    for i, (board, cells) in enumerate(zip(boards, np.asarray(readings), strict=True)):
        marks = ".OX" if board.cells.count(".") % 2 else ".XO"
        read = "".join(marks[cell] for cell in cells)
        wrong = [cell for cell in range(9) if read[cell] != board.cells[cell]]
        plots.draw_board(axes[i], board, "real")
        below, title = axes[len(boards) + i], f"{len(wrong)} wrong" if wrong else "read"
        plots.draw_board(below, unchecked(read, None), title, highlight=wrong)
    return axes


def plot_loss_parts(
    history: Mapping[str, Any], parts: Mapping[int, Mapping[str, float]]
) -> list[Axes]:
    """Draw a run's loss above its parts, which are known at the checkpoints."""
    figure, _ = plt.subplots(2, sharex=True, figsize=(plots.WIDTH, 5.4))
    top, bottom = figure.axes
    plots.plot_curves(history, "loss", xlabel="", ylabel="loss (nats)", ax=top)
    losses = dict(zip(history["step"], history["loss"], strict=True))
    top.plot(list(parts), [losses[step] for step in parts], "o", color=plots.INK, ms=4)
    names = list(next(iter(parts.values())))
    columns = {name: [part[name] for part in parts.values()] for name in names}
    plots.plot_curves(
        {"step": list(parts), **columns}, names, ylabel="avoidable (nats)", ax=bottom
    )
    for line in bottom.lines:
        line.set(marker="o", markersize=4)
    bottom.legend()
    bottom.set_xscale("log")
    return figure.axes


def plot_cells(points: Mapping[str, ArrayLike]) -> list[Axes]:
    """Draw named (9, 2) sets of points, one for each cell, on one scale."""
    axes = plots.panels(len(points), len(points), caption=0.75)
    reach = 1.25 * max(np.abs(np.asarray(xy)).max() for xy in points.values())
    kinds = [
        ("corner", _BY_KIND[:4], "s", plots.BLUE),
        ("edge", _BY_KIND[4:8], "^", plots.RED),
        ("centre", _BY_KIND[8:], "o", plots.GREEN),
    ]
    for ax, (title, xy) in zip(axes, points.items(), strict=True):
        for kind, cells, marker, colour in kinds:
            x, y = np.asarray(xy)[cells].T
            ax.plot(x, y, marker, mfc="none", mec=colour, mew=1.5, ms=7, label=kind)
        ax.set_axis_on()
        ax.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[])
        ax.set(title=title, xlabel="direction 1", aspect="equal")
    axes[0].set_ylabel("direction 2")
    axes[0].figure.legend(handles=axes[0].lines, loc="outside lower center", ncols=3)
    return axes
