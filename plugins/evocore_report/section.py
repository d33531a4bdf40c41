"""What a section of a report is given, and what it can add."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import attrs
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evocore import Floats
from evocore_report import plots, significance, tables
from evocore_report.grouping import Group, describe, panels
from evocore_report.plots import Look, Series
from evocore_report.records import Record
from evocore_report.samples import Measure, Quantity, Ranked, Sample, remembered

CROWD = 4  # beyond this many methods, bands of one standard deviation hide each other
FAILURE_RULE = (
    "A quantity that failed in any run has no mean. Failures rank behind every number, for the "
    "median, the IQM, the boxes and the U test. Where neither end is known to be better, those are "
    "left out."
)
UNFINISHED_RULE = "Unfinished runs are not counted."


class Criterion(NamedTuple):
    """A quantity by which the page's opening ranks the methods.

    Attributes:
        sign: 1 if higher is better, else -1.
        samples: Those of the groups that have it.
        note: What a reader must know of it.
    """

    title: str
    sign: int
    samples: dict[Group, Sample]
    note: str = ""

    def merits(self, group: Group) -> Floats:
        """The group's runs, turned so that higher is better. A failure is -inf."""
        sample = self.samples[group]
        return np.append(self.sign * sample.values, [-np.inf] * sample.failed)

    @property
    def name(self) -> str:
        """The title within a sentence."""
        return self.title[:1].lower() + self.title[1:] if self.title[1:2].islower() else self.title


@attrs.frozen
class Block:
    """Some text, a figure or a table. `kind` is also its class on the page.

    Attributes:
        name: What its files are named after.
        files: Their content, by extension.
        marked: For a table, whether each row stands out.
        claim: For an answer, what `caption` is the evidence of.
    """

    kind: str
    caption: str
    name: str = ""
    files: dict[str, bytes] = attrs.Factory(dict)
    columns: list[tables.Column] = attrs.Factory(list)
    marked: list[bool] = attrs.Factory(list)
    claim: str = ""

    @classmethod
    def table(
        cls, kind: str, caption: str, name: str, frame: pd.DataFrame, marked: Sequence[bool] = ()
    ) -> "Block":
        """A table, with its CSV and LaTeX."""
        files = {"csv": tables.to_csv(frame).encode(), "tex": tables.to_latex(frame).encode()}
        return cls(kind, caption, name, files, tables.columns(frame), list(marked))


@attrs.define
class Section:
    """The runs of one task, and a place for what there is to say about them.

    A section that adds nothing is left out. `name` arguments become parts of file names.

    Attributes:
        groups: The groups, panel by panel.
        looks: method → its colour, dashes and marker.
        baseline: The method that others are tested against, if any.
        axis: The column that curves run along. Default: that of the runs' budget.
        criteria: What the methods are judged by, in any section of this task.
        blocks: What has been added.
        plotted: The columns of `metrics.csv` that have curves, in any section of this task.
        covered: The columns that a section reports in its own way. Other metrics leaves them out.
    """

    groups: list[Group]
    looks: dict[str, Look]
    baseline: str | None = None
    axis: str = attrs.Factory(lambda self: _budget_axis(self.groups), takes_self=True)
    criteria: list[Criterion] = attrs.Factory(list)
    blocks: list[Block] = attrs.Factory(list)
    plotted: set[str] = attrs.Factory(set)
    covered: set[str] = attrs.Factory(set)

    @property
    def records(self) -> list[Record]:
        """Every run, finished or not."""
        return [record for group in self.groups for record in group.records]

    @property
    def solvable(self) -> bool:
        """Whether the task is known to have a test of being solved."""
        return any(record.solvable for record in self.records)

    def having(self, column: str) -> "Section":
        """This section, for only the groups with this column in `metrics.csv`."""
        return self.only([g for g in self.groups if any(column in r.metrics for r in g.records)])

    def only(self, groups: list[Group]) -> "Section":
        """This section, for only these groups."""
        looks = {group.method: self.looks[group.method] for group in groups}
        return attrs.evolve(self, groups=groups, looks=looks)

    def judge(
        self, title: str, measure: Measure, better: Literal["higher", "lower"], note: str = ""
    ) -> None:
        """Has the page open with the methods' standing by this, ahead of champion fitness."""
        samples = {group: group.sample(Ranked(measure, better)) for group in self.groups}
        if known := {group: sample for group, sample in samples.items() if sample.n}:
            self.criteria.append(Criterion(title, 1 if better == "higher" else -1, known, note))

    def text(self, text: str) -> None:
        """Adds a paragraph."""
        self.blocks.append(Block("text", text))

    def table(self, name: str, frame: pd.DataFrame, caption: str) -> None:
        """Adds a table, without its index. Columns `X` and `X SD` are shown as one."""
        if not len(frame):
            return
        if any(str(title).endswith(tables.FAILED) and frame[title].any() for title in frame):
            caption += f" {FAILURE_RULE}"
        if "Unfinished" in frame:
            caption += f" {UNFINISHED_RULE}"
        self.blocks.append(Block.table("table", caption, name, frame))

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Adds a finished figure."""
        self.blocks.append(Block("figure", caption, name, plots.render(figure)))

    grid = staticmethod(plots.grid)

    def panels(
        self, x: str, y: str, *, markers: bool = False, share: bool = True
    ) -> tuple[Figure, dict[Group, Axes]]:
        """A figure with a legend and axis labels, and the axes on which each group belongs."""
        parts = panels(self.groups)
        titles = [describe(part[0].panel) for part in parts]
        figure, axes = plots.grid(titles, 0.75 if len(parts) > 1 else 0.55, share)
        if len(axes) > 1:
            figure.supxlabel(x)
            figure.supylabel(y)
        else:
            axes[0].set(xlabel=x, ylabel=y)
        plots.legend(figure, self.looks, markers)
        return figure, {group: one for part, one in zip(parts, axes, strict=True) for group in part}

    def curves(
        self,
        name: str,
        series: Series,
        label: str,
        caption: str = "",
        *,
        log: bool = False,
        levels: Sequence[float] = (),
        iqm: bool = False,
    ) -> None:
        """Adds the course of `series` for each group, with lines across at `levels`.

        It shows means with their spread, or with `iqm` interquartile means with their intervals.
        """
        axis, line_up = self.axis, plots.hold if iqm else plots.align
        lines = {group: line_up(group.records, series, axis) for group in self.groups}
        if not any(runs.size for _, runs in lines.values()):
            return
        spans = [plots.span(lines[group][1] for group in panel) for panel in panels(self.groups)]
        share = max(spans) <= 3 * min(spans)
        figure, places = self.panels(plots.AXIS_TITLES[axis], label, share=share)
        of_mean = log or len(self.looks) > CROWD
        for group, (x, runs) in lines.items():
            look = self.looks[group.method]
            if runs.size and iqm:
                plots.draw_estimate(places[group], x, plots.iqm_curve(runs), look)
            elif runs.size:
                plots.draw_curve(places[group], x, runs, look, of_mean)
        for panel in panels(self.groups):
            axes = places[panel[0]]
            plots.mark_changes(axes, panel, self.looks, axis)
            plots.label_progress(axes, axis)
            for level in levels:
                axes.axhline(level, color="0.4", lw=0.6, zorder=0)
            if log and any((runs > 0).any() for _, runs in lines.values()):
                axes.set_yscale("log")
        notes = [caption or f"{label}."]
        if any(len(runs) > 1 for _, runs in lines.values()):
            spread = f"Mean of the runs ± one standard {'error' if of_mean else 'deviation'}."
            notes.append(plots.IQM_NOTE if iqm else spread)
        if iqm and any(np.isinf(runs).any() for _, runs in lines.values()):
            notes.append("Failures rank last, and leave a gap where they enter a line or a band.")
        partial = [
            f"{len(runs)} of {len(group.records)} for {group.name}"
            for group, (_, runs) in lines.items()
            if len(runs) < len(group.records) and (iqm or len(runs))
        ]
        if partial:
            notes.append(f"Not every run has values: {', '.join(partial)}.")
        if any(len(record.changes) for record in self.records):
            notes.append("Dotted lines mark the schedule's changes.")
        self.figure(name, figure, " ".join(notes))
        if isinstance(series, str):
            self.plotted.add(series)

    def summary(self, quantities: Mapping[str, Quantity], spread: bool = True) -> pd.DataFrame:
        """A row for each group that has any of the quantities.

        Quantity `X` has the columns `X` for its mean, `X SD`, `X (n)`, `X (failed)`, `X (median)`,
        and `X (IQM)` with `X (IQM) low` and `X (IQM) high`. Without `spread`, it has no SD or IQM.
        `Runs` counts the runs that could have it, and `Unfinished` any others.
        """
        rows = []
        for group in self.groups:
            samples = {title: group.sample(quantity) for title, quantity in quantities.items()}
            most = max((sample.n for sample in samples.values()), default=0)
            if not most:
                continue
            runs = max(most, sum(r.finished or r.crashed for r in group.records))
            row = group.heading | {"Runs": runs, "Unfinished": len(group.records) - runs}
            for title, sample in samples.items():
                row[title] = sample.mean
                if spread:
                    row[title + tables.SPREAD] = sample.deviation
                row[title + tables.COUNT] = sample.n
                row[title + tables.FAILED] = sample.failed
                row[title + tables.MEDIAN] = sample.median
                if spread:
                    row |= tables.estimate_cells({title + tables.IQM: sample.iqm})
            rows.append(row)
        frame = pd.DataFrame(rows)
        if rows and not frame["Unfinished"].any():
            del frame["Unfinished"]
        return frame

    def boxes(self, name: str, quantities: Mapping[str, Quantity], caption: str) -> None:
        """Adds box plots of the quantities that vary among the runs of a group."""
        found = {
            title: {group: group.sample(quantity) for group in self.groups}
            for title, quantity in quantities.items()
        }
        found = {title: one for title, one in found.items() if any(map(_has_box, one.values()))}
        if not found:
            return
        figure, places = plots.grid(list(found), 0.7 if len(found) > 1 else 0.5, share=False)
        for axes, samples in zip(places, found.values(), strict=True):
            plots.draw_boxes(axes, samples, self.looks)
        if len(panels(self.groups)) > 1:
            plots.legend(figure, self.looks, markers=True)
        caption += " Dots are runs, boxes show quartiles, and crosses means."
        if any(sample.failed for samples in found.values() for sample in samples.values()):
            caption += f" {FAILURE_RULE}"
        self.figure(name, figure, caption)

    def tests(self, name: str, quantities: Mapping[str, Quantity]) -> None:
        """Adds Welch's and Mann-Whitney's tests of each quantity, within each panel."""
        frame = significance.compare(self.groups, quantities, self.baseline)
        if len(frame):
            below = frame[list(significance.CORRECTED.values())] < significance.LEVEL
            welch, u = below.sum()
            caption = (
                f"Tests: Welch's finds a difference in {welch} of {len(frame)}, and "
                f"Mann-Whitney's U in {u} (Holm-corrected p < {significance.LEVEL})"
            )
            if frame["Failed"].any() or frame["Failed against"].any():
                caption += f". {FAILURE_RULE}"
            marked = below.any(axis=1).tolist()
            self.blocks.append(Block.table("tests", caption, f"{name}_tests", frame, marked))

    def compare(self, name: str, quantities: Mapping[str, Quantity], caption: str) -> None:
        """Adds a table of the quantities, their box plots and their tests."""
        quantities = {title: remembered(quantity) for title, quantity in quantities.items()}
        self.table(name, self.summary(quantities), caption)
        self.boxes(name, quantities, caption)
        self.tests(name, quantities)


def _budget_axis(groups: Sequence[Group]) -> str:
    """Generations compare only between populations of one size."""
    if any(group.settings.get("env_steps") for group in groups):
        return "env_steps"
    in_step = len({group.settings.get("population") for group in groups}) == 1
    by_generation = in_step and all(group.settings.get("generations") for group in groups)
    return "generation" if by_generation else "evaluations"


def _has_box(sample: Sample) -> bool:
    return sample.ranked is not None and len(set(sample.ranked)) > 1
