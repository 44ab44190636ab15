"""Figures, panels and the look that all the charts share."""

import io
import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gamlss_py.errors import DataError
from gamlss_py.smoothers.rows import Floats

from .style import POINTS

_MOST_PANELS = 36
_MOST_POINTS = 20_000


class Chart(Figure):
    """A matplotlib figure that shows itself in a notebook. Write it with ``savefig``."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def panels(
    count: int, size: tuple[float, float] = (4.0, 3.0), across: int = 3, shared: bool = False
) -> tuple[Figure, list[Axes]]:
    """Return a figure with this many panels, each of this size in inches."""
    if count > _MOST_PANELS:
        raise DataError(
            f"That chart needs {count:,} panels, and the limit is {_MOST_PANELS}. Ask for fewer."
        )
    columns = 2 if count == 4 else min(count, max(across, math.ceil(math.sqrt(count))))
    rows = math.ceil(count / columns)
    figure = Chart((size[0] * columns, size[1] * rows), dpi=130, layout="constrained")
    axes: list[Axes] = []
    for place in range(count):
        like = axes[0] if shared and axes else None
        axes.append(figure.add_subplot(rows, columns, place + 1, sharex=like, sharey=like))
        axes[-1].spines[["top", "right"]].set_visible(False)
        axes[-1].grid(color="#e8e8e8", linewidth=0.6)
        axes[-1].set_axisbelow(True)
    return figure, axes


def scatter(axes: Axes, x: Floats, y: Floats) -> None:
    """Draw observations, fainter as there are more. Beyond 20,000, a random share is drawn."""
    if len(x) > _MOST_POINTS:
        shown = np.random.default_rng(0).choice(len(x), _MOST_POINTS, replace=False)
        x, y = x[shown], y[shown]
    faint = float(np.clip(12 / np.sqrt(len(x) + 1), 0.12, 0.8))
    axes.plot(
        x,
        y,
        "o",
        markersize=2.5,
        markeredgewidth=0,
        color=POINTS,
        alpha=faint,
        rasterized=True,
        zorder=1,
    )
