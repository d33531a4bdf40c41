"""The core's subcommands, and what is printed when work ends."""

import argparse
import shlex
import statistics
import textwrap
from collections import defaultdict
from pathlib import Path

from evocore.cli.progress import RunDisplay, SweepDisplay
from evocore.config.overrides import Overrides
from evocore.config.request import Request
from evocore.errors import EvocoreError, UsageError
from evocore.registry import Registry
from evocore.runs import evaluation
from evocore.runs.folder import Run, find_runs
from evocore.runs.launch import Launcher, launch
from evocore.runs.runner import as_arguments, proceed
from evocore.runs.signals import Interrupted, resume_command
from evocore.runs.sweep import Sweep


def parser_for(name: str, description: str | None) -> argparse.ArgumentParser:
    """A parser for a subcommand that takes a folder and then overrides."""
    parser = argparse.ArgumentParser(f"python -m evocore {name}", description=description)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("overrides", nargs="*", default=[], metavar="key=value")
    return parser


def resume(arguments: list[str]) -> None:
    """Continue a run or a sweep, or extend a finished one with generations= or evaluations=."""
    options = parser_for("resume", resume.__doc__).parse_args(arguments)
    overrides = Overrides(options.overrides)
    if index := Sweep.read_index(options.folder):
        launcher, overrides.launcher = Launcher(overrides.launcher), []
        _finish(Sweep.reopen(options.folder, index, Request(overrides.single())), launcher)
        return
    request, display = Request(overrides.single()), RunDisplay()
    run = proceed(Run(options.folder), request, [display])
    if not display.started:
        print("This run has finished. To extend it, add a larger generations= or evaluations=.")
    conclude(run, request)


def evaluate(arguments: list[str]) -> None:
    """Score champions on the same fresh episodes (episodes=100), optionally with other env.* values."""
    options = parser_for("evaluate", evaluate.__doc__).parse_args(arguments)
    runs = [run for run in find_runs([options.folder]) if (run.path / "champion.json").is_file()]
    if not runs:
        raise UsageError(f"No run in {options.folder} has a champion yet. Resume it first.")
    index = Sweep.read_index(options.folder)
    names = (
        {options.folder / folder: job.name for folder, job in index.jobs.items()} if index else {}
    )
    groups = defaultdict(list)
    for run, result in zip(runs, evaluation.evaluate(runs, *options.overrides), strict=True):
        words = names.get(run.path, str(run.path)).split(" ")
        groups[" ".join(w for w in words if not w.startswith("seed="))].append(result)
    for name, results in groups.items():
        mean = statistics.fmean(result["fitness"] for result in results)
        size = (
            f"{len(results)} champions, " * (len(results) > 1)
            + f"{results[0]['episodes']} episodes"
        )
        print(f"{mean:12.6g}  {name or options.folder} ({size})")
    print(f"Saved for: python -m evocore report {shlex.quote(str(options.folder))}")


def sweep(overrides: Overrides) -> None:
    """Runs a sweep or a study."""
    launcher = Launcher(overrides.launcher)
    _finish(Sweep.plan(overrides), launcher)


def conclude(run: Run, request: Request) -> None:
    """Says how a run ended, where its results are, and what to type next."""
    summary = run.summary
    print(
        f"Finished {summary['generations']:,} generations, {summary['evaluations']:,} evaluations "
        f"and {summary['env_steps']:,} steps in {summary['seconds']:.1f} s."
    )
    if summary["solved_at"] is not None:
        print(f"Solved after {summary['solved_at']:,} evaluations.")
    fresh = f" over {summary['champion_episodes']} fresh episodes" * bool(
        summary["champion_episodes"]
    )
    for key, value in summary.items():
        if key.startswith("champion_") and key != "champion_episodes":
            print(
                f"{key.replace('_', ' ').capitalize()}: {'failed' if value is None else f'{value:.6g}'}{fresh}"
            )
    _point_onward(run.path, request.registry, ("report", "replay", "evaluate", "export"))


def _point_onward(folder: Path, registry: Registry, names: tuple[str, ...]) -> None:
    print(f"Results are in {folder}. Next:")
    for name in names:
        if name in registry.offers["command"]:
            print(f"  python -m evocore {name} {shlex.quote(str(folder))}")


def _finish(sweep: Sweep, launcher: Launcher) -> None:
    again = resume_command(sweep.path, *as_arguments(sweep.code))
    try:
        with SweepDisplay() as display:
            failures = launch(sweep, launcher, display.show)
    except Interrupted as interrupt:
        raise Interrupted(interrupt.number, again) from None
    total, registry = len(sweep.values), Registry()
    print(f"{total - len(failures):,} of {total:,} jobs have finished.")
    if len(failures) < total:
        if sweep.index.study:
            registry.manager.hook.evocore_study_finished(folder=sweep.path)
        _point_onward(sweep.path, registry, ("report", "evaluate"))
    if failures:
        lines = [
            f"{sweep.run(folder).path} ({sweep.index.jobs[folder].name}):\n{textwrap.indent(error, '  ')}"
            for folder, error in failures.items()
        ]
        raise EvocoreError(
            "\n".join([f"{len(failures)} failed.", *lines, f"To retry them: {again}"])
        )
