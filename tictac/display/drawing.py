"""What the diagrams are made of: a blank page, and words, boxes, tokens and arrows."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from tictac.display import plots

NAMES = (*"012345678", "START", "PAD")


def canvas(left: float, right: float, top: float, bottom: float) -> Axes:
    """A blank page as wide as the book's figures, with y running downwards."""
    height = plots.WIDTH * (bottom - top) / (right - left)
    _, ax = plt.subplots(figsize=(plots.WIDTH, height))
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return ax


def write(ax: Axes, x: float, y: float, text: object, **style: Any) -> None:
    """Write a text, centred on a point."""
    ax.text(x, y, str(text), ha="center", va="center", **style)


def frame(
    ax: Axes, x: float, y: float, width: float = 1, height: float = 1, **style: Any
) -> None:
    """Draw a rectangle, centred on a point. It is grey and empty unless styled."""
    corner, style = (x - width / 2, y - height / 2), {"ec": plots.GREY, **style}
    ax.add_patch(Rectangle(corner, width, height, fill="fc" in style, **style))


def draw_box(
    ax: Axes, x: float, y: float, width: float, text: str, colour: str, size: int = 11
) -> None:
    """Draw one part of a model, as a tinted box with its name."""
    frame(ax, x, y, width, 0.7, fc=to_rgba(colour, 0.3))
    write(ax, x, y, text, size=size)


def draw_token(ax: Axes, x: float, y: float, token: int, note: str = "") -> None:
    """Draw a token as a tile one unit across, with `note` or its name in small type."""
    frame(ax, x, y, 0.9, 0.9, fc=plots.PALE if token > 8 else "white")
    note = NAMES[token] if token > 8 else note
    write(ax, x, y - 0.1 * bool(note), token, size=13)
    write(ax, x, y + 0.27, note, size=8, color=plots.MARK_COLOURS.get(note, plots.INK))


def draw_arrow(
    ax: Axes, start: Sequence[float], end: Sequence[float], colour: str = plots.GREY
) -> None:
    """Draw an arrow between two points."""
    style = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", (end[0], end[1]), (start[0], start[1]), arrowprops=style)


def draw_signed(
    ax: Axes,
    values: Any,
    limit: float,
    title: str,
    rows: Sequence[object] = (),
    columns: Sequence[object] = (),
    fmt: str | None = "{:.2f}",
) -> None:
    """Draw a matrix, from red at minus `limit` through white to blue at `limit`."""
    scale: dict[str, Any] = {"cmap": "RdBu", "vmin": -limit, "vmax": limit}
    plots.plot_heatmap(values, rows, columns, fmt=fmt, ax=ax, **scale).set_title(title)
