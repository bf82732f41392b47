"""Figures of the smallest player, its search and its size, for chapter 9."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import PercentFormatter
from torch import nn

from tictac.display import plots
from tictac.display.drawing import (
    canvas,
    draw_arrow,
    draw_box,
    draw_signed,
    draw_token,
)
from tictac.lm.tiny import TinyGPT
from tictac.players import SampledScore

_PARTS = {  # by a word in the weight's name
    "tokens": ("token",),
    "MLP": ("up", "down"),
    "attention": ("qkv", "out", "match", "turn"),
    "positions": ("position",),
    "norms": ("attention_norm", "mlp_norm", "final_norm"),
}


def plot_ladder(models: Mapping[str, nn.Module]) -> Axes:
    """Draw each model's parameters as a bar, divided among its parts."""
    _, ax = plt.subplots(figsize=(plots.WIDTH, 1.2 + 0.4 * len(models)))
    colours = plots.GREEN, plots.ORANGE, plots.SKY, plots.PINK, plots.GREY
    left = np.zeros(len(models))
    for (part, words), colour in zip(_PARTS.items(), colours, strict=True):
        sizes = [
            sum(
                w.numel() for n, w in m.named_parameters() if {*n.split(".")} & {*words}
            )
            for m in models.values()
        ]
        fill = to_rgba(colour, 0.6)
        bars = ax.barh(list(models), sizes, left=left, fc=fill, ec="white", label=part)
        ax.bar_label(
            bars, [str(n) if n > 8 else "" for n in sizes], label_type="center"
        )
        left += sizes
    for row, total in enumerate(left):
        ax.text(total + 2, row, f"{total:.0f}", va="center", weight="bold")
    ax.set(xlabel="parameters", xlim=(0, 1.12 * left.max()))
    ax.invert_yaxis()
    ax.figure.legend(ncols=5, loc="outside upper center", columnspacing=1)
    return ax


def plot_design(tokens: Sequence[int], width: int = 3) -> Axes:
    """Draw how a two-headed TinyGPT turns a game of five tokens into logits."""
    ax = canvas(-0.7, 10.6, -0.6, 8.5)
    last = len(tokens) - 1
    for place, token in enumerate(tokens):
        x, odd = 1.35 * place, (last - place) % 2
        draw_token(ax, x, 0, token, "OX"[place % 2])
        draw_arrow(ax, (x, 0.45), (x, 0.95))
        draw_box(ax, x, 1.3, 1.2, "embed", plots.GREEN, 10)
        head = 0.6 if odd else 3.1
        colour = plots.BLUE if odd else plots.RED
        draw_arrow(ax, (x, 1.65), (head + 0.12 * (x - head), 3.05), colour)
    draw_arrow(ax, (1.35 * last, 1.65), (1.35 * last, 3.05))
    sources = (0.6, 2.2, "one head"), (3.1, 2.2, "the other"), (5.4, 1.2, "last")
    channels = np.linspace(0.6, 4.8, width)
    for x, length, name in sources:
        draw_box(
            ax, x, 3.4, length, name, plots.GREEN if name == "last" else plots.SKY, 10
        )
        for channel in channels:
            draw_arrow(ax, (x, 3.75), (channel + 0.12 * (x - channel), 5.25))
    for number, channel in enumerate(channels):
        draw_box(ax, channel, 5.6, 1.9, f"channel {number}", plots.ORANGE, 10)
        draw_arrow(ax, (channel, 5.95), (2.7 + 0.4 * (channel - 2.7), 7.35))
    draw_box(ax, 2.7, 7.7, 3, "11 logits", plots.PINK, 10)
    for y, note in [
        (0, "the game so far"),
        (1.3, "one number for each\nchannel, and no more"),
        (3.4, "a head can prefer odd\nor even distances back"),
        (5.6, "every channel goes through\nthe same small MLP"),
        (7.7, "dot products with the\nsame embeddings"),
    ]:
        ax.text(6.5, y, note, va="center")
    return ax


def plot_searches(mistakes: Mapping[str, Any], every: int) -> list[Axes]:
    """Draw each seed's mistakes, (walks, seeds), in one panel for each search."""
    figure, _ = plt.subplots(1, len(mistakes), sharex=True, sharey=True)
    for ax, (title, counts) in zip(figure.axes, mistakes.items(), strict=True):
        for seed in np.asarray(counts).T:
            colour, pen = (plots.BLUE, 1.6) if seed.min() == 0 else (plots.GREY, 0.7)
            ax.plot(every * np.arange(len(seed)), seed, color=colour, lw=pen)
        ax.set(title=title, xlabel="training step", yscale="symlog")
        ax.set_yticks([0, 1, 3, 10, 30, 100], ["0", "1", "3", "10", "30", "100"])
        ax.set_ylim(bottom=-0.2)
    figure.axes[0].set_ylabel("mistakes")
    return figure.axes[:]


def plot_successes(sizes: Sequence[Mapping[str, Any]]) -> Axes:
    """Plot the share of seeds that succeed against size, with 95% intervals."""
    _, ax = plt.subplots()
    for seats, label, style in ("X", "as X", "o-"), ("XO", "in both seats", "s--"):
        rows = [row for row in sizes if row["seats"] == seats]
        shares = np.array([row["successes"] / row["seeds"] for row in rows])
        bounds = [
            SampledScore(share, 0, 1 - share, 0, games=row["seeds"]).interval()
            for share, row in zip(shares, rows, strict=True)
        ]
        ax.errorbar(
            [row["parameters"] for row in rows],
            shares,
            np.abs(np.transpose(bounds) - shares),
            fmt=style,
            elinewidth=1,
            label=label,
        )
    ax.set(xlabel="parameters", ylabel="seeds that reach the ceiling")
    ax.set(xlim=(0, None), ylim=(-0.03, 1.03))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(visible=True, axis="y")
    ax.legend(loc="upper left")
    return ax


def plot_weights(model: TinyGPT) -> list[Axes]:
    """Draw every weight of a narrow TinyGPT, with its value."""
    w = {name: weight.cpu().numpy() for name, weight in model.state_dict().items()}
    limit = 1.2 * float(np.abs(w["token.weight"]).max())
    heads = [f"head {head}" for head in range(model.config.heads)]
    neurons = [f"neuron {neuron}" for neuron in range(model.config.hidden)]
    figure = plt.figure(figsize=(plots.WIDTH, 3.8))
    grid = figure.add_gridspec(2, 1, height_ratios=(3, 2))
    boards = grid[0].subgridspec(1, model.config.width)
    for channel, numbers in enumerate(w["token.weight"].T):
        ax = figure.add_subplot(boards[channel])
        draw_signed(ax, numbers.reshape(3, 3), limit, f"channel {channel}")
    limit = max(float(np.abs(weight).max()) for weight in w.values())
    lower = grid[1].subgridspec(1, 2, width_ratios=(3, 3 + len(heads)))
    attention = np.column_stack([w["match"], w["turn"], w["out.weight"][0]])
    ax = figure.add_subplot(lower[0])
    draw_signed(ax, attention, limit, "attention", heads, ["match", "turn", "out"])
    mlp = np.column_stack([w["up.weight"], w["up.bias"], w["down.weight"][0]])
    columns = ["last", *(head.replace(" ", "\n") for head in heads), "bias", "down"]
    draw_signed(figure.add_subplot(lower[1]), mlp, limit, "MLP", neurons, columns)
    return figure.axes[:]


def plot_bytes(sizes: Mapping[str, int]) -> Axes:
    """Draw sizes in bytes as bars, the smallest first."""
    ordered = dict(sorted(sizes.items(), key=lambda item: item[1]))
    _, ax = plt.subplots(figsize=(plots.WIDTH, 0.8 + 0.36 * len(sizes)))
    colours = [plots.BLUE if "tiny" in name else plots.GREY for name in ordered]
    bars = ax.barh(list(ordered), list(ordered.values()), color=colours)
    ax.bar_label(bars, fmt="{:,.0f}", padding=3)
    ax.set(xlabel="bytes", xlim=(0, 1.17 * max(sizes.values())))
    ax.invert_yaxis()
    return ax
