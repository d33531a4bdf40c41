"""The sections that every report has, whatever the algorithm and the task."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from evocore import MAX_DRAWN, Floats
from evocore_report import tables
from evocore_report.grouping import best_champion, differing
from evocore_report.plots import AXIS_TITLES, label_progress
from evocore_report.records import AXES, CHANGES_APART, Record
from evocore_report.section import Block, Section


def learning(section: Section) -> None:
    """How good the champion was over time, where that is known without luck."""
    if section.having("test_fitness").groups:
        caption = "The champion so far, at its latest test on fresh episodes."
        targets = {record.run.manifest.target for record in section.records}
        levels = [target for target in targets if target is not None]
        if levels:
            caption += " The level line is the task's target."
        section.curves(
            "test_fitness", "test_fitness", "Test fitness", caption, levels=levels, iqm=True
        )
    elif any(r.finished for r in section.records) and all(map(_is_exact, section.records)):
        caption = "The best fitness so far. The task has no noise, so none of it is luck."
        section.curves("learning", _best_so_far, "Best fitness so far", caption, iqm=True)


def fitness(section: Section) -> None:
    """The best and the mean fitness over time."""
    caption = "Each generation's best fitness."
    if any(record.summary.get("champion_episodes") for record in section.records):
        caption += " On this noisy task that is also its luckiest, so do not rank methods by it."
    note = ""
    if any(record.summary.get("shortened") for record in section.records):
        note = " Some runs played shortened episodes, so the curves do not compare."
    section.curves("best_fitness", "best_fitness", "Best fitness", caption + note)
    caption = "Each generation's mean fitness."
    if any("failed" in r.metrics and r.metrics["failed"].any() for r in section.records):
        caption += " It leaves out the evaluations that failed, which Other metrics counts."
    section.curves("mean_fitness", "mean_fitness", "Mean fitness", caption + note)


def success(section: Section) -> None:
    """How many runs solved the task, and how soon."""
    if not section.solvable:
        return
    axis, title = "evaluations", "Evaluations to solve"
    if section.axis == "env_steps":
        axis, title = "env_steps", "Steps to solve"
    cost = f"{axis}_to_solve"
    quantities = {"Success rate": "solved", title: cost}
    table = section.summary(quantities)
    if table.empty:
        return
    failures = (table["Runs"] * (1 - table["Success rate"])).round()
    table.insert(list(table.columns).index("Success rate"), "Failures", failures)
    caption = "A run that failed counts as the whole budget, or the largest if budgets differ."
    spreads = f"Success rate{tables.SPREAD}", f"Success rate{tables.IQM}"
    section.table("success", table.loc[:, ~table.columns.str.startswith(spreads)], caption)
    if table["Success rate"].max() > 0.5:  # or the figure would be mostly the budget
        section.judge(
            title, cost, "lower", "A run that did not solve its task counts as the budget."
        )
    if table["Success rate"].any() and table["Runs"].max() > 1:
        figure, places = section.panels(AXIS_TITLES[axis], "Share of runs solved")
        end = max(group.values(cost).max(initial=0) for group in places)
        for group, axes in places.items():
            ended = [record.quantities for record in group.records if cost in record.quantities]
            if ended:
                times = sorted(run[cost] for run in ended if run["solved"])
                x = np.r_[0, times, end]
                y = np.r_[np.arange(len(times) + 1), len(times)] / len(ended)
                look = section.looks[group.method]
                axes.step(x, y, where="post", color=look.colour, ls=look.dashes)
                axes.set_ylim(-0.02, 1.02)
                label_progress(axes, axis)
                axes.set_xlim(0, 1.02 * end)
        section.figure("success", figure, "The share of finished runs that had solved the task.")
    section.tests("success", quantities)


def champions(section: Section) -> None:
    """The figures of `summary.json`, and the scores that `evaluate` saved."""
    keys = _union(record.quantities for record in section.records)
    figures = {_title(key): key for key in keys if key.startswith("champion_")}
    caption = "Each run's champion, and the time that the run took."
    figures["Seconds"] = "seconds"
    if any(record.quantities.get("failed_evaluations") for record in section.records):
        figures["Failed evaluations"] = "failed_evaluations"
    section.compare("champions", figures, caption)
    if all(record.run.manifest.comparable for record in section.records):
        section.judge("Champion fitness", "champion_fitness", "higher")
    for key in sorted(key for key in keys if key.startswith("fitness on ")):
        name = key.removeprefix("fitness on ")
        scores, solved = {"Fitness": key}, f"solved on {name}"
        if section.solvable or any(group.values(solved).any() for group in section.groups):
            scores["Share of episodes solved"] = solved
        section.compare(f"evaluate_{name}", scores, f"Champions as evaluate scored them: {name}.")


def changes(section: Section) -> None:
    """Accuracy, stability and reactivity."""
    met = [r.changes for r in section.records if r.finished and len(r.changes)]
    if not met:
        return
    moments = {", mean over the changes": ""}
    if (most := max(map(len, met))) <= CHANGES_APART:
        moments = {}
        for number in range(most):
            times = {int(run[number]) for run in met if len(run) > number}
            when = f"generation {min(times)}" if len(times) == 1 else f"change {number + 1}"
            moments[f" at {when}"] = f"_{number + 1}"
    accuracy, stability, reactivity = (
        {title + when: key + suffix for when, suffix in moments.items()}
        for title, key in (
            ("Accuracy", "accuracy"),
            ("Stability", "recovered"),
            ("Reactivity", "reactivity"),
        )
    )
    section.compare(
        "accuracy",
        accuracy,
        "Accuracy: the best fitness just after a change, from 0 to 1 within the task's bounds.",
    )
    section.table(
        "stability",
        section.summary(stability, spread=False),
        "Stability: the share of runs that regained the mean of the phase before a change.",
    )
    section.tests("stability", stability)
    section.compare(
        "reactivity",
        reactivity,
        "Reactivity: the generations taken to recover, or all that were left if a run never did.",
    )


def other_metrics(section: Section) -> None:
    """Each column of `metrics.csv` that varies and is unplotted, and the last value of each."""
    columns = _union(record.metrics.columns for record in section.records)
    columns = [
        column
        for column in columns
        if column not in (*AXES, *section.covered)
        and any(column in r.metrics and r.metrics[column].any() for r in section.records)
    ]
    for column in columns:
        having = section.having(column)
        values = pd.concat([r.metrics[column] for r in having.records if column in r.metrics])
        if column not in section.plotted and values.nunique() > 1:
            having.curves(column, column, _title(column))
    if any(record.summary.get("shortened") for record in section.records):  # they do not compare
        columns = [column for column in columns if column not in ("best_fitness", "mean_fitness")]
    # A column with a dot is a scheduled setting, and no result.
    final = {_title(column): f"final_{column}" for column in columns if "." not in column}
    section.table("final", section.summary(final), "The last generation.")
    section.tests("final", final)


def network(section: Section) -> None:
    """The best champion's network."""
    owners = {record: group for group in section.groups for record in group.records}
    if best := best_champion(owners):
        record, champion = best[0], best[1].network.as_networks()
        if champion is None:
            return
        links = len(champion.links())
        caption = (
            f"The {'best champion' if record.finished else 'champion so far'} "
            f"({owners[record].name}, seed {record.settings.get('seed')}). Hidden nodes: "
            f"{champion.arrays.hidden[0]}. Links: {links:,}, as wide as they are strong."
        )
        if links > MAX_DRAWN:
            caption += f" The strongest {MAX_DRAWN} are drawn."
        section.figure("network", best[1].draw(), caption)


def settings(section: Section) -> None:
    """The settings that differ between the groups, and those that do not."""
    keys = differing([group.settings for group in section.groups])
    if keys:
        rows = [
            group.heading | {key: str(group.settings.get(key, "")) for key in keys}
            for group in section.groups
        ]
        caption = "Settings that differ"
        section.blocks.append(Block.table("folded", caption, "settings", pd.DataFrame(rows)))
    shared = [
        {"Setting": key, "Value": str(value)}
        for key, value in section.records[0].settings.items()
        if all(record.settings.get(key) == value for record in section.records)
    ]
    caption = "Settings that all runs share"
    section.blocks.append(Block.table("folded", caption, "shared_settings", pd.DataFrame(shared)))


BEFORE_PLUGINS = {
    "Learning": learning,
    "Champions": champions,
    "Success": success,
    "Fitness": fitness,
    "Changes": changes,
}
AFTER_PLUGINS = {"Other metrics": other_metrics, "Network": network, "Settings": settings}


def _is_exact(record: Record) -> bool:
    """Whether its scores hold for good: no noise, no schedule, and none that flatters a policy."""
    if not record.finished:
        return True
    is_noisy = record.summary.get("champion_episodes") != 0
    if is_noisy or record.settings.get("schedule.name") != "none":
        return False
    best, champion = record.metrics["best_fitness"].max(), record.quantities["champion_fitness"]
    return record.run.manifest.comparable and not best > champion + 1e-6 * abs(champion)


def _best_so_far(record: Record) -> Floats:
    return np.fmax.accumulate(record.metrics["best_fitness"].to_numpy())


def _union(names: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for some in names for name in some))


def _title(key: str) -> str:
    return key if "." in key else key[:1].upper() + key[1:].replace("_", " ")
