"""What a page opens with: which method is best on what, by how much, and how sure that is."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from evocore import Floats
from evocore_report import estimates, significance, tables
from evocore_report.grouping import Group, describe, panels, partition
from evocore_report.records import some_of
from evocore_report.section import Block, Criterion


class Standing(NamedTuple):
    """The groups of one panel by one criterion.

    Attributes:
        groups: Best first, by their IQM.
        p: The leader's weakest U test against any other, Holm-corrected over the task's panels.
    """

    task: str
    criterion: Criterion
    groups: list[Group]
    p: float

    @property
    def place(self) -> str:
        """The task and the panel."""
        return f"{self.task} {describe(self.groups[0].panel)}".strip()

    @property
    def lead(self) -> estimates.Estimate:
        """The leader's IQM over the runner-up's."""
        return estimates.iqm_difference(*map(self.criterion.merits, self.groups[:2]))

    @property
    def winner(self) -> str | None:
        """The method that is clearly best, if any."""
        is_clear = self.p < significance.LEVEL and self.lead.value > 0
        return self.groups[0].method if is_clear else None


def standings(task: str, criteria: Sequence[Criterion]) -> Iterator[Standing]:
    """One for each criterion and panel."""
    for criterion in criteria:
        rankings = [_ranked(panel, criterion) for panel in panels(criterion.samples)]
        weakest = [_weakest_test(list(map(criterion.merits, groups))) for groups in rankings]
        for groups, p in zip(rankings, significance.holm(np.array(weakest)), strict=True):
            yield Standing(task, criterion, groups, float(p))


def blocks(found: Sequence[Standing]) -> list[Block]:
    """A verdict for each criterion by which methods were compared, and the table behind them."""
    if not found:
        return []
    contests = [standing for standing in found if len(standing.groups) > 1]
    verdicts = [
        Block("answer", "", claim=_verdict(alike))
        for alike in partition(contests, lambda standing: standing.criterion.title)
    ]
    by_criterion = partition(found, lambda standing: standing.criterion.title)
    frame = pd.DataFrame(_row(standing) for alike in by_criterion for standing in alike)
    if not contests:
        frame = frame.rename(columns={"Leader": "Method"})
    if all(sample.n == 1 for one in found for sample in one.criterion.samples.values()):
        ends = frame.columns.str.endswith((tables.LOW, tables.HIGH))
        frame = frame.loc[:, ~ends].drop(columns=["Wins", "p"], errors="ignore")
        frame = frame.rename(columns={"IQM": "Result"})
    return [*verdicts, Block.table("standings", _caption(found), "answer", frame)]


def _ranked(panel: list[Group], criterion: Criterion) -> list[Group]:
    """IQMs tie when most runs end at the budget, and the few others then decide."""

    def merit(group: Group) -> tuple[float, float, float]:
        sample = criterion.samples[group]
        mean = float(criterion.merits(group).mean())
        return criterion.sign * sample.iqm.value, -sample.failed / sample.n, mean

    return sorted(panel, key=merit, reverse=True)


def _weakest_test(merits: list[Floats]) -> float:
    """To be best, the first must beat each of the others, so the largest p decides."""
    first, found = merits[0], []
    for other in merits[1:]:
        ranks = stats.rankdata(np.concatenate((first, other)))
        a, b = ranks[: len(first)], ranks[len(first) :]
        is_ahead = a.mean() > b.mean() and min(len(a), len(b)) > 1
        found.append(float(stats.mannwhitneyu(a, b)[1]) if is_ahead else 1.0)
    return max(found, default=np.nan)


def _verdict(alike: list[Standing]) -> str:
    opening = f"By {alike[0].criterion.name}, "
    if len(alike) == 1 and not alike[0].winner and alike[0].lead.value > 0:
        leader = alike[0].groups[0].method
        return f"{opening}{leader} leads on {alike[0].place}, but that may be chance."
    parts = partition(alike, lambda standing: standing.winner)
    if len(alike) > 1 == len(parts):
        winner = alike[0].winner
        claim = (
            f"{winner} is clearly best in each" if winner else "no method is clearly best in any"
        )
        return f"{opening}{claim} of the {len(alike):,} cases below."
    clauses = [
        f"{part[0].winner or 'no method'} is clearly best on {some_of([s.place for s in part])}"
        for part in sorted(parts, key=lambda part: part[0].winner is None)
    ]
    return f"{opening}{'; '.join(clauses)}."


def _row(standing: Standing) -> dict[str, Any]:
    criterion, first = standing.criterion, standing.groups[0]
    row: dict[str, Any] = {"Task": standing.place, "By": criterion.title}
    row["Leader"] = _name(first, criterion)
    row |= tables.estimate_cells({"IQM": criterion.samples[first].iqm})
    if len(standing.groups) > 1:
        second = standing.groups[1]
        wins = estimates.improvement([criterion.merits(first)], [criterion.merits(second)]).value
        row["Runner-up"] = _name(second, criterion)
        row |= tables.estimate_cells({"Lead": standing.lead})
        row |= {"Wins": round(wins, 12), "p": standing.p}
        row["Clear"] = "yes" if standing.winner else "no" if standing.lead.value > 0 else "a tie"
    return row


def _name(group: Group, criterion: Criterion) -> str:
    sample = criterion.samples[group]
    return group.method + (f" ({sample.failed:,} of {sample.n:,} failed)" if sample.failed else "")


def _caption(found: Sequence[Standing]) -> str:
    runs = [one.criterion.samples[group].n for one in found for group in one.groups]
    if max(runs) == 1:
        return "A single run cannot tell how much of its result is chance."
    count = f"{min(runs):,}" if min(runs) == max(runs) else f"{min(runs):,} to {max(runs):,}"
    notes = [
        f"Each method has {count} runs. The interquartile mean (IQM) is the mean of their middle "
        "half, and brackets hold 95% bootstrap intervals."
    ]
    if min(runs) < estimates.FEW_RUNS:
        notes.append(f"Below {estimates.FEW_RUNS} runs, those are too narrow.")
    if any(len(one.groups) > 1 for one in found):
        notes.append(
            "Wins is the probability that a run of the leader beats one of the runner-up. A lead "
            "is clear if Mann-Whitney's U test puts the leader ahead of every other method at "
            f"p < {significance.LEVEL}."
        )
    notes += dict.fromkeys(one.criterion.note for one in found if one.criterion.note)
    return " ".join(notes)
