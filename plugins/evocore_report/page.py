"""Runs every section on every task, and writes the page with its files."""

import base64
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import attrs
import jinja2
import matplotlib.style
import pandas as pd

from evocore import EvocoreError, Registry, UsageError, suggest
from evocore_report import plots, significance, standard, tables
from evocore_report.grouping import Task, panels, sort_into_tasks
from evocore_report.records import LOG, read_records
from evocore_report.section import Block, Section
from evocore_report.tidy import tabulate

Sections = list[tuple[str, Callable[[Section], None]]]
LISTING = ".written"  # the files of the last report, which the next one removes


def write_report(
    *folders: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    baseline: str | None = None,
    plugins: Sequence[str] = (),
) -> Path:
    """Writes `report.html`, and its figures and tables in `report/`. Returns the page's path.

    Args:
        *folders: Runs, sweeps or studies.
        out: Where both go. Default: the first folder.
        baseline: The method that the others are tested against. Default: the study's.
        plugins: Python files or modules with further sections.
    """
    if not folders:
        raise UsageError("Name at least one folder of runs.")
    records, problems = read_records(folders)
    tasks, registry = sort_into_tasks(records), Registry(plugins)
    methods = list(dict.fromkeys(group.method for task in tasks for group in task.groups))
    every_panel = [panel for task in tasks for panel in panels(task.groups)]
    if baseline and not any(significance.baseline_in(panel, baseline) for panel in every_panel):
        raise UsageError(f"The baseline '{baseline}' is no method. {suggest(baseline, methods)}")
    offered = registry.offers["report section"].items()
    sections: Sections = [
        *standard.BEFORE_PLUGINS.items(),
        *((title, offer.value) for title, offers in offered for offer in offers),
        *standard.AFTER_PLUGINS.items(),
    ]
    chapters = []
    for task in tasks:
        looks = {g.method: plots.Look.numbered(methods.index(g.method)) for g in task.groups}
        against = baseline or next((r.baseline for r in task.records if r.baseline), None)
        chapters.append((task.name, _fill(Section(task.groups, looks, against), sections)))
    problems += [f"The plugin {name} did not load: {why}" for name, why in registry.broken.items()]
    problems += [problem for record in records for problem in record.problems]
    overview = [
        *(Block("problem", problem) for problem in [*_cautions(tasks), *problems]),
        Block.table("table", "The runs in this report.", "overview", _overview(tasks)),
    ]
    page = Path(folders[0] if out is None else out).expanduser() / "report.html"
    title = ", ".join(Path(folder).resolve().name for folder in folders)
    _save(page, title, overview, chapters, tables.to_csv(tabulate(tasks)))
    return page


def _fill(blank: Section, sections: Sections) -> dict[str, list[Block]]:
    """Each section's blocks. Only one task's metrics are in memory at a time."""
    found: dict[str, list[Block]] = {}
    for title, fill in sections:
        blocks = found.setdefault(title, [])
        try:
            with matplotlib.style.context(["default", plots.STYLE]):
                fill(attrs.evolve(blank, blocks=blocks))
        except (Exception, SystemExit) as error:
            problem = f"The section '{title}' failed: {type(error).__name__}: {error}"
            LOG.warning("%s", problem)
            blocks.append(Block("problem", problem))
    for record in blank.records:
        record.release()
    return {title: blocks for title, blocks in found.items() if blocks}


def _overview(tasks: Sequence[Task]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Task": task.name,
            "Group": group.name,
            "Runs": len(group.records),
            "Finished": sum(record.finished for record in group.records),
            "Solved": group.values("solved").sum(),
        }
        for task in tasks
        for group in task.groups
    )


def _cautions(tasks: Sequence[Task]) -> Iterator[str]:
    groups = [group for task in tasks for group in task.groups]
    if waiting := sum(not record.finished for group in groups for record in group.records):
        yield f"Unfinished runs: {waiting:,}. Curves show them so far; tables and tests omit them."
    repeats = sum(len(g.records) - len({r.settings.get("seed") for r in g.records}) for g in groups)
    if repeats:
        yield (
            f"Runs that repeat the settings and seed of another: {repeats:,}. They are no "
            "independent samples, so the p-values are too small. Leave the copies out."
        )


def _save(
    page: Path,
    title: str,
    overview: list[Block],
    chapters: list[tuple[str, dict[str, list[Block]]]],
    tidy: str,
) -> None:
    files = {"runs.csv": tidy.encode()}

    def attach(block: Block, *words: str) -> dict[str, str]:
        """Gives a block's files names of their own. Returns extension → name."""
        stem = "-".join(re.sub(r"[^a-z0-9]+", "_", w.lower()).strip("_")[:60] or "_" for w in words)
        stems = (stem if n == 1 else f"{stem}-{n}" for n in itertools.count(1))
        free = next(s for s in stems if all(f"{s}.{kind}" not in files for kind in block.files))
        files.update({f"{free}.{kind}": content for kind, content in block.files.items()})
        return {kind: f"{free}.{kind}" for kind in block.files}

    engine = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    engine.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = engine.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    html = template.render(title=title, overview=overview, chapters=chapters, attach=attach)
    folder = page.with_suffix("")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if (listing := folder / LISTING).is_file():
            for name in listing.read_text("utf-8", "replace").split():
                (folder / Path(name).name).unlink(missing_ok=True)
        listing.write_text("\n".join(files), "utf-8")
        for name, content in files.items():
            (folder / name).write_bytes(content)
        page.write_text(html, "utf-8", "replace")
    except OSError as error:
        raise EvocoreError(
            f"Cannot write {error.filename or page}: {error.strerror}. Choose a folder with --out."
        ) from None
