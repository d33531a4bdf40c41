"""The core's subcommands, and what is printed when work ends."""

import argparse
import re
import shlex
import textwrap
from collections import defaultdict
from pathlib import Path

from evocore.cli.progress import RunDisplay, SweepDisplay
from evocore.config.compose import registry_for
from evocore.config.overrides import Overrides, as_arguments
from evocore.config.request import Request
from evocore.errors import EvocoreError, UsageError
from evocore.registry import Registry
from evocore.roles import Environment
from evocore.runs import evaluation
from evocore.runs.folder import Run, find_runs
from evocore.runs.launch import launch
from evocore.runs.launcher import Launcher
from evocore.runs.runner import proceed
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
        launcher = Launcher(overrides.launcher)
        _finish(Sweep.reopen(options.folder, index, overrides), launcher)
        return
    request, display = Request(overrides.single()), RunDisplay()
    run = proceed(Run(options.folder), request, [display])
    if not display.started:
        print("This run has finished. To extend it, add a larger generations= or evaluations=.")
    conclude(run, request)


def evaluate(arguments: list[str]) -> None:
    """Score champions on the same fresh episodes (episodes=100), with any env.* changed."""
    options = parser_for("evaluate", evaluate.__doc__).parse_args(arguments)
    folder = options.folder
    runs = [run for run in find_runs([folder]) if (run.path / "champion.json").is_file()]
    if not runs:
        raise UsageError(f"No run in {folder} has a champion yet. Resume it first.")
    index = Sweep.read_index(folder)
    names = {folder / name: job.name for name, job in index.jobs.items()} if index else {}
    groups = defaultdict(list)
    for run, result in zip(runs, evaluation.evaluate(runs, *options.overrides), strict=True):
        groups[re.sub(r" ?\bseed=\d+$", "", names.get(run.path, str(run.path)))].append(result)
    for name, results in groups.items():
        mean = sum(result["fitness"] for result in results) / len(results)
        champions, episodes = len(results), results[0]["episodes"]
        size = f"{champions} champions, " * (champions > 1) + f"{episodes} episode"
        print(f"{mean:12.6g}  {name or folder} ({size}{'s' * (episodes > 1)})")
    print(f"Saved for: python -m evocore report {shlex.quote(str(folder))}")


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
    episodes = summary.pop("champion_episodes", 0)
    notes = {"champion_fitness": f" over {episodes} fresh episodes" * bool(episodes)}
    for key, value in summary.items():
        if key.startswith("champion_"):
            figure = "failed" if value is None else f"{value:.6g}"
            print(f"{key.replace('_', ' ').capitalize()}: {figure}{notes.get(key, '')}")
    config, onward = run.config, {"report": "", "export": ""}
    code = "".join(f" {shlex.quote(word)}" for word in as_arguments(request.code(config)))
    draws = request.registry.get("env", config["env"]["name"]).frames is not Environment.frames
    onward |= dict.fromkeys(["evaluate", *["replay"] * draws], code)
    _point_onward(run.path, request.registry, onward)


def _point_onward(folder: Path, registry: Registry, commands: dict[str, str]) -> None:
    """`commands` has the further arguments for each."""
    print(f"Results are in {folder}. Next:")
    for name, more in commands.items():
        if name in registry.offers["command"]:
            print(f"  python -m evocore {name} {shlex.quote(str(folder))}{more}")


def _finish(sweep: Sweep, launcher: Launcher) -> None:
    with SweepDisplay() as display:
        failures = launch(sweep, launcher, display.show)
    total, problems = len(sweep.values), []
    print(f"{total - len(failures):,} of {total:,} jobs have finished.")
    if len(failures) < total:
        registry = registry_for(next(iter(sweep.values.values())))
        try:
            if sweep.index.study:
                registry.manager.hook.evocore_study_finished(folder=sweep.path)
        except EvocoreError as error:  # it must not hide the jobs' own failures
            problems.append(str(error))
        _point_onward(sweep.path, registry, {"report": "", "evaluate": ""})
    if failures:
        problems.append(f"{len(failures):,} failed.")
        for folder, reason in failures.items():
            job = f"{sweep.run(folder).path} {sweep.index.jobs[folder].name}".rstrip()
            problems.append(f"{job}:\n{textwrap.indent(reason, '  ')}")
        problems.append(f"To retry them: {sweep.resume_command(*launcher.arguments)}")
    if problems:
        raise EvocoreError("\n".join(problems))
