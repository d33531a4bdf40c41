"""Dispatches to a subcommand, a sweep or a single run."""

import gc
import logging
import os
import sys
from pathlib import Path

import yaml

from evocore import files
from evocore.cli import commands, listing
from evocore.cli.progress import RunDisplay
from evocore.config.overrides import Overrides
from evocore.config.request import Request
from evocore.errors import EvocoreError, UsageError, suggest
from evocore.registry import Registry
from evocore.runs.folder import Run
from evocore.runs.runner import begin
from evocore.runs.signals import Interrupted

FLAGS = ("-m", "--multirun", "--cfg", "--config", "--version", "-h", "--help")


def entry() -> None:
    """The console script."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("evocore").setLevel(logging.INFO)
    gc.set_threshold(100_000)  # importing numba makes many objects and no garbage
    status = main(sys.argv[1:])
    gc.freeze()  # and nothing is gained by sweeping them at exit
    sys.exit(status)


def main(arguments: list[str]) -> int:
    """Runs a command line, and returns its exit status."""
    try:
        _dispatch(arguments)
    except EvocoreError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.status
    except Interrupted as interrupt:
        print(interrupt, file=sys.stderr)
        return 128 + interrupt.number
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `evocore list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _dispatch(arguments: list[str]) -> None:
    if arguments and "=" not in arguments[0] and not arguments[0].startswith("-"):
        Registry().get("command", arguments[0])(arguments[1:])
        return
    words = [part for a in arguments for part in (a.split("=", 1) if a.startswith("--") else [a])]
    stored = None
    if "--config" in words[:-1]:
        stored = Path(words.pop(words.index("--config") + 1))
    flags = {word for word in words if word.startswith("-")}
    rest = [word for word in words if not word.startswith("-")]
    for flag in sorted(flags - set(FLAGS)):
        raise UsageError(f"{flag} is no option. {suggest(flag, FLAGS)}")
    if not arguments or flags & {"-h", "--help"}:
        listing.show_help()
    elif "--version" in flags:
        print(f"evocore {Registry().versions['evocore']}")
    elif flags & {"-m", "--multirun"} or any(word.startswith("study=") for word in rest):
        if flags & {"--cfg", "--config"}:
            raise UsageError("--cfg and --config apply to one run. Leave out -m.")
        commands.sweep(Overrides(rest))
    elif "--config" in flags and stored is None:
        raise UsageError("--config needs a file, such as runs/a/config.yaml.")
    else:
        _run_one(Request.parse(rest), stored, print_only="--cfg" in flags)


def _run_one(request: Request, stored: Path | None, *, print_only: bool) -> None:
    if stored is None:
        experiment = request.experiment()
    else:
        in_run = stored.name == "config.yaml" and Run(stored.parent).exists
        config = (
            Run(stored.parent).local_config()
            if in_run
            else files.read_yaml(stored, "configuration")
        )
        experiment = request.reopen(config, same_run=False)
    if print_only:
        print(yaml.safe_dump(experiment.config, sort_keys=False, allow_unicode=True), end="")
    else:
        commands.conclude(begin(experiment, request, [RunDisplay()]), request)
