"""The look of figures, and the curves and boxes that most sections need."""

import io
import math
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike

from evocore import Floats
from evocore_report import estimates
from evocore_report.estimates import Estimate
from evocore_report.grouping import Group, describe, panels
from evocore_report.records import Record
from evocore_report.samples import Sample

WIDTH = 7.0  # inches: two columns of a paper
POINTS = 500  # along a curve
IQM_POINTS = 200  # along one with intervals
AXIS_TITLES = {
    "generation": "Generation",
    "evaluations": "Evaluations",
    "env_steps": "Environment steps",
}
IQM_NOTE = "Interquartile mean of the runs, with its 95% bootstrap interval."
UNDATED = {"CreationDate": None}  # so that the same runs give the same bytes
STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a label may hold dollar signs
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # or each drawing measures all the ticks to place it
    "figure.labelsize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "savefig.dpi": 200,
}
# Okabe & Ito's colours, then three of Tol's.
COLOURS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
    "#56b4e9", "#000000", "#882255", "#999933", "#332288",
)  # fmt: skip
DASHES = ("-", "--", "-.")  # for print in grey, and for more methods than colours

Series = str | Callable[[Record], ArrayLike]
"""A column of `metrics.csv`, or a function that gives a value for each of a run's generations."""


class Look(NamedTuple):
    """How one method is drawn, throughout a report."""

    colour: str
    dashes: Any
    marker: str

    @classmethod
    def numbered(cls, n: int) -> "Look":
        """The look of the nth method."""
        return cls(COLOURS[n % len(COLOURS)], DASHES[n % len(DASHES)], "os^Dv<>"[n % 7])


def grid(
    titles: Sequence[str], aspect: float = 0.75, share: bool = True
) -> tuple[Figure, list[Axes]]:
    """A figure with axes for each title, each about `aspect` times as high as wide."""
    count = len(titles)
    across = count if count < 4 else 2 if count == 4 else 3 if count < 10 else 4
    down, width = math.ceil(count / across), WIDTH if count > 1 else 0.75 * WIDTH
    figure = Figure((width, down * width / across * aspect + 0.3), layout="constrained")
    axes: list[Axes] = []
    for place, title in enumerate(titles, 1):
        first = axes[0] if axes and share else None
        axes.append(figure.add_subplot(down, across, place, sharex=first, sharey=first))
        axes[-1].set_title(textwrap.fill(title, 100 // across))
    return figure, axes


def legend(figure: Figure, looks: dict[str, Look], markers: bool = False) -> None:
    """Names the methods, above the axes."""
    handles = [
        Line2D([], [], color=colour, ls="", marker=marker, ms=4)
        if markers
        else Line2D([], [], color=colour, ls=dashes)
        for colour, dashes, marker in looks.values()
    ]
    room = int(figure.get_figwidth() * 15)  # characters
    across = min(max(room // (max(map(len, looks)) + 7), 1), len(looks))
    down = math.ceil(len(looks) / across)
    figure.set_figheight(figure.get_figheight() + 0.17 * down)
    blank = [" "] * len(looks)  # matplotlib may hide a label that starts with an underscore
    box = figure.legend(
        handles, blank, loc="outside upper center", ncols=math.ceil(len(looks) / down)
    )
    for text, name in zip(box.get_texts(), looks, strict=True):
        text.set_text(textwrap.fill(name, room - 7))


def align(records: Sequence[Record], series: Series, axis: str) -> tuple[Floats, Floats]:
    """Places along `axis`, [p], and each run's value there, [runs, p].

    A run that ended early holds its last value, so that a mean is not over the slow runs alone.
    One that is under way is NaN from where it has got to.
    """
    lines = [
        (x[finite], y[finite], finished)
        for x, y, finished in _courses(records, series, axis)
        if (finite := np.isfinite(y)).any()
    ]
    if not lines:
        return np.zeros(0), np.zeros((0, 0))
    count = min(max(len(x) for x, _, _ in lines), POINTS)
    places = np.linspace(min(x[0] for x, _, _ in lines), max(x[-1] for x, _, _ in lines), count)
    rows = []
    for x, y, finished in lines:
        if len(x) > count:  # means of neighbouring generations, so that none is skipped
            starts = np.unique(np.r_[x.searchsorted(places).clip(max=len(x) - 1), 0, 1])
            sizes = np.diff(starts, append=len(x))
            x, y = (np.add.reduceat(values, starts) / sizes for values in (x, y))
        rows.append(np.interp(places, x, y, np.nan, y[-1] if finished else np.nan))
    return places, np.array(rows)


def hold(records: Sequence[Record], series: Series, axis: str) -> tuple[Floats, Floats]:
    """As `align`, but each run has its latest value, and failures stay as infinities.

    It begins where every run has a value, so that the early ones do not speak for all.
    """
    lines = [
        (x[known], y[known], finished)
        for x, y, finished in _courses(records, series, axis)
        if (known := ~np.isnan(y)).any()
    ]
    if not lines:
        return np.zeros(0), np.zeros((0, 0))
    start, end = max(x[0] for x, _, _ in lines), max(x[-1] for x, _, _ in lines)
    places = np.unique(np.linspace(start, end, IQM_POINTS))
    rows = [
        np.where(finished or places <= x[-1], y[x.searchsorted(places, "right") - 1], np.nan)
        for x, y, finished in lines
    ]
    return places, np.array(rows)


def _courses(
    records: Sequence[Record], series: Series, axis: str
) -> Iterator[tuple[Floats, Floats, bool]]:
    for record in records:
        metrics = record.metrics
        if len(metrics) and axis in metrics and (callable(series) or series in metrics):
            y = np.asarray(series(record) if callable(series) else metrics[series], float)
            x = metrics[axis].to_numpy()
            yield x[np.isfinite(x)], y[np.isfinite(x)], record.finished


def span(curves: Iterable[Floats]) -> float:
    """The height that these values need. Panels of like span share their y axis."""
    values = np.concatenate([curve[np.isfinite(curve)] for curve in curves])
    return float(np.ptp(values)) if len(values) else 0.0


def draw_curve(axes: Axes, x: Floats, runs: Floats, look: Look, of_mean: bool) -> None:
    """The mean of `runs`, within one standard deviation, or with `of_mean` one standard error."""
    known = np.ma.masked_invalid(runs)
    mean, spread = known.mean(0), known.std(0, ddof=1)
    if of_mean:
        spread /= np.sqrt(known.count(0).clip(1))
    low, high = mean - spread, mean + spread
    axes.fill_between(x, low, high, color=look.colour, alpha=0.16, lw=0)
    axes.plot(x, mean, color=look.colour, ls=look.dashes, marker="o" if len(x) == 1 else "")


def iqm_curve(runs: Floats) -> Estimate:
    """At each place, that of the runs which have got there."""
    curve, counts = np.full((3, runs.shape[1]), np.nan), (~np.isnan(runs)).sum(0)
    ordered = np.sort(runs, 0)  # NaN goes last
    for count in np.unique(counts[counts > 0]):
        curve[:, counts == count] = estimates.iqm(ordered[:count, counts == count])
    return Estimate(*curve)


def draw_estimate(axes: Axes, x: Floats, curve: Estimate, look: Look) -> None:
    """A line in its band. Each has a gap where a failure enters it."""
    value, low, high = np.where(np.isfinite(curve), curve, np.nan)
    axes.fill_between(x, low, high, color=look.colour, alpha=0.16, lw=0)
    axes.plot(x, value, color=look.colour, ls=look.dashes, marker="o" if len(x) == 1 else "")


def scale_to(axes: Axes, x: Sequence[float]) -> None:
    """Fits the x axis to a setting's values: logarithmic if they span orders of magnitude."""
    if 0 < 30 * min(x) <= max(x) and np.median(x) < max(x) / 4:
        axes.set_xscale("log")
    elif all(type(value) is int for value in x):
        axes.locator_params("x", integer=True, nbins=5)


def mark_changes(axes: Axes, groups: Sequence[Group], looks: dict[str, Look], axis: str) -> None:
    """A dotted line at each change, in a method's colour if only that one met it there."""
    met = defaultdict(set)
    for group in groups:
        for record in group.records:
            for x in record.metrics[axis].to_numpy()[record.changes].tolist():
                met[x].add(looks[group.method].colour)
    colours = [min(c) if len(c) == 1 < len(groups) else "0.3" for c in met.values()]
    along = axes.get_xaxis_transform()
    if met:
        axes.vlines(list(met), 0, 1, colours, "dotted", lw=0.7, transform=along, zorder=0)


def label_progress(axes: Axes, axis: str) -> None:
    """Fits the x axis to generations, evaluations or steps."""
    axes.margins(x=0)
    axes.locator_params("x", integer=True, nbins=5)
    if axis != "generation":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def draw_boxes(axes: Axes, samples: dict[Group, Sample], looks: dict[str, Look]) -> None:
    """A box for each group, clustered by panel. Dots are runs, and the cross is the mean.

    Failures lie on a line beyond the worst value. If they have no rank, their group has no box.
    """
    clusters, level = panels(samples), _failure_level(list(samples.values()))
    along = axes.get_xaxis_transform()
    for cluster, panel in enumerate(clusters):
        for group in panel:
            place = cluster * (len(looks) + 1) + list(looks).index(group.method)
            colour = looks[group.method].colour
            sample = samples[group]
            if sample.failed:
                note = f"{sample.failed}/{sample.n}\nfailed"
                axes.text(place, 1, note, ha="center", va="bottom", size=6, transform=along)
            if sample.ranked is None:
                continue
            runs = np.sort(np.nan_to_num(sample.ranked, posinf=level, neginf=level))
            aside = (0.5 + 0.618 * np.arange(len(runs))) % 1 - 0.5  # neighbours lie far apart
            size = 3.2 if len(runs) <= 20 else 1.8
            axes.plot(place + 0.6 * aside, runs, "o", ms=size, mew=0, color=colour, alpha=0.8)
            axes.boxplot(
                runs,
                positions=[place],
                widths=0.75,
                patch_artist=True,
                showmeans=not sample.failed,
                showcaps=False,
                showfliers=False,
                manage_ticks=False,
                boxprops={"facecolor": (colour, 0.18), "edgecolor": colour, "linewidth": 0.7},
                medianprops={"color": colour, "linewidth": 1.3},
                whiskerprops={"color": colour, "linewidth": 0.7},
                meanprops={"marker": "x", "markersize": 3.5, "mec": "black", "mew": 0.7},
            )
    if any(sample.failed for sample in samples.values()):
        axes.set_title(axes.get_title(), pad=20)  # above the counts
    if level is not None:
        _mark_failure_level(axes, level, np.concatenate([s.values for s in samples.values()]))
    if len(clusters) > 1:
        ticks = np.arange(len(clusters)) * (len(looks) + 1) + (len(looks) - 1) / 2
        names = [", ".join(map(str, panel[0].panel.values())) for panel in clusters]
        axes.set_xlabel(", ".join(clusters[0][0].panel))
    else:
        ticks, names = np.arange(len(looks), dtype=float), list(looks)
        axes.set_xlabel(describe(clusters[0][0].panel))
    crowded = max(map(len, names)) * len(names) > 36
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(ticks, [textwrap.fill(n, 30) for n in names], **(slant if crowded else {}))
    axes.set_xlim(-0.8, len(clusters) * (len(looks) + 1) - 1.2)


def _failure_level(samples: Sequence[Sample]) -> float | None:
    """Where failures are drawn, if there are any that have a rank."""
    worst = next((sample.worst for sample in samples if sample.failed), None)
    if worst is None:
        return None
    values = np.concatenate([sample.values for sample in samples])
    gap = 0.25 * (np.ptp(values) or abs(values[0]) or 1.0)
    return float(values.min() - gap if worst < 0 else values.max() + gap)


def _mark_failure_level(axes: Axes, level: float, values: Floats) -> None:
    """A line that the axis calls "failed". No number stands beside it, since it has none."""
    axes.axhline(level, color="0.4", ls="dotted", lw=0.7, zorder=0)
    low, high = axes.get_ylim()
    if level < values.min():
        low = (level + values.min()) / 2
    else:
        high = (level + values.max()) / 2
    ticks = [tick for tick in axes.get_yticks().round(12) if low <= tick <= high]
    axes.set_yticks(
        [*ticks, level], [*(f"{tick:.8g}".replace("-", "−") for tick in ticks), "failed"]
    )


def render(figure: Figure) -> dict[str, bytes]:
    """The figure as `png` and `pdf`."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if axis.get_scale() == "log":  # its default labels are mathtext, which is off
            low, high = sorted(axis.get_view_interval())
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(NullFormatter())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.draw_without_rendering()
        figure.set_layout_engine(None)  # or each format would work it out again
        return {"png": _saved(figure, "png", {}), "pdf": _saved(figure, "pdf", UNDATED)}


def _saved(figure: Figure, kind: str, metadata: dict[str, None]) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format=kind, metadata=metadata)
    return buffer.getvalue()
