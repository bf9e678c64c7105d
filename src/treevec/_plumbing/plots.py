"""One look for every figure, readable without colour."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePath

import numpy as np
from numpy.typing import ArrayLike

from treevec._plumbing.atomic import FilePath, replacing
from treevec.errors import needs_extra

with needs_extra("plot"):
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

__all__ = ["Axes", "Figure", "new_figure", "paired_bars", "panels"]

# Each line of a plot has a marker and dashes of its own, as well as a colour.
LINES = cycler(
    color=["#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#777777"],
    marker=["o", "s", "^", "D", "v", "x"],
    linestyle=["-", "--", "-.", ":", "-", "--"],
)


@contextmanager
def new_figure(path: FilePath) -> Iterator[Figure]:
    """A figure of 9 by 3.6 inches, which is saved in the format of the path's extension."""
    with matplotlib.rc_context({"font.size": 9}):
        matplotlib.rc("axes", prop_cycle=LINES, titlesize=10)
        matplotlib.rc("axes.spines", right=False, top=False)
        matplotlib.rc("legend", frameon=False, handlelength=3)
        matplotlib.rc("lines", linewidth=1.2, markersize=4)
        yield (figure := Figure(figsize=(9, 3.6), layout="constrained"))
        with replacing(path) as draft:
            figure.savefig(draft, format=PurePath(path).suffix.lower()[1:], dpi=100)


def panels(figure: Figure, count: int) -> list[Axes]:
    """Axes side by side, with one vertical scale."""
    return list(figure.subplots(1, count, sharey=True, squeeze=False)[0])


def paired_bars(
    axes: Axes, names: Sequence[str], pair: Mapping[str, ArrayLike], fmt: str, across: bool = False
) -> None:
    """Two bars for each name, white and grey, with their values. `across` lays them flat."""
    places, bar = np.arange(len(names)), axes.barh if across else axes.bar
    for label, shift, shade in zip(pair, (-0.2, 0.2), ("white", "#999999"), strict=True):
        drawn = bar(places + shift, pair[label], 0.4, color=shade, edgecolor="black", label=label)
        axes.bar_label(drawn, fmt=fmt, padding=5)
    (axes.yaxis if across else axes.xaxis).set_ticks(places, names)
    axes.yaxis.set_inverted(across)
