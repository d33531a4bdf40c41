"""Dispatches to a subcommand, a sweep or a single run."""

import faulthandler
import gc
import logging
import os
import sys
from pathlib import Path
from typing import Any

import yaml

from evocore import files
from evocore.cli import commands, listing
from evocore.cli.progress import RunDisplay
from evocore.config.compose import GROUPS
from evocore.config.overrides import Overrides
from evocore.config.request import Request
from evocore.errors import EvocoreError, UsageError, suggest
from evocore.experiment import RunSettings
from evocore.registry import Registry
from evocore.runs.folder import Run
from evocore.runs.runner import begin
from evocore.runs.signals import Interrupted
from evocore.settings import settings_of

FLAGS = ("-m", "--multirun", "--cfg", "--config", "--version", "-h", "--help")
KEYS = (*GROUPS, "study", "seeds", *settings_of(RunSettings))


def entry() -> None:
    """The console script."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("evocore").setLevel(logging.INFO)
    faulthandler.enable()  # a task that crashes in native code shows where
    gc.set_threshold(100_000)  # importing numba makes many objects and no garbage
    status = main(sys.argv[1:])
    gc.freeze()  # and nothing is gained by sweeping them at exit
    sys.exit(status)


def main(arguments: list[str]) -> int:
    """Runs a command line, and returns its exit status."""
    try:
        _dispatch(arguments)
        sys.stdout.flush()  # a closed pipe fails here, and not at exit
    except EvocoreError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.status
    except Interrupted as interrupt:
        print(interrupt, file=sys.stderr)
        return 128 + interrupt.number
    except MemoryError:
        print("error: out of memory. Lower population or episodes.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `evocore list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _dispatch(arguments: list[str]) -> None:
    if not arguments or arguments[0] == "help":
        listing.show_help()
    elif "=" not in arguments[0] and not arguments[0].startswith("-"):
        _command(arguments[0])(arguments[1:])
    else:
        flags, stored, rest = _separate(arguments)
        if flags & {"-h", "--help"}:
            listing.show_help()
        elif "--version" in flags:
            print(f"evocore {Registry().versions['evocore']}")
        elif flags & {"-m", "--multirun"} or any(word.startswith("study=") for word in rest):
            if flags & {"--cfg", "--config"}:
                raise UsageError("--cfg and --config apply to one run, not to a sweep or a study.")
            commands.sweep(Overrides(rest))
        else:
            _run_one(Request.parse(rest), stored, print_only="--cfg" in flags)


def _command(word: str) -> Any:
    """The subcommand called `word`. Other words are usually an override that lacks its `=`."""
    registry = Registry()
    if word not in registry.offers["command"]:
        if word in KEYS:
            raise UsageError(f"Write {word}=VALUE, with no spaces.")
        for group in ("algo", "env", "study"):
            if word in registry.options(group):
                raise UsageError(f"'{word}' is no command. Did you mean '{group}={word}'?")
        if word in ("run", "train", "sweep"):
            raise UsageError(f"Leave out '{word}': a run needs no command, and a sweep only -m.")
    return registry.get("command", word)


def _separate(arguments: list[str]) -> tuple[set[str], Path | None, list[str]]:
    """The flags, the file after --config, and the overrides."""
    flags, stored, rest = set(), None, []
    words = iter(arguments)
    for word in words:
        flag, _, value = word.partition("=")
        if not word.startswith("-"):
            if not (word == "job" and "--cfg" in flags):  # as Hydra's users type it
                rest.append(word)
            continue
        if (key := flag.lstrip("-").replace("-", "_")).partition(".")[0] in KEYS:
            raise UsageError(f"{flag} is no option. Write {key}={value or next(words, 'VALUE')}.")
        if flag not in FLAGS:
            raise UsageError(f"{flag} is no option. {suggest(flag, FLAGS)}")
        flags.add(flag)
        if flag == "--config":
            if not (value := value or next(words, "")):
                raise UsageError("--config needs a file, such as runs/a/config.yaml.")
            stored = Path(value).expanduser()
    return flags, stored, rest


def _run_one(request: Request, stored: Path | None, *, print_only: bool) -> None:
    if stored is None:
        experiment = request.experiment()
    else:
        run = Run(stored.parent if stored.name == "config.yaml" else stored)
        config = run.local_config() if run.exists else files.read_yaml(stored, "configuration")
        experiment = request.reopen(config, same_run=False)
    if print_only:
        print(yaml.safe_dump(experiment.config, sort_keys=False, allow_unicode=True), end="")
    else:
        commands.conclude(begin(experiment, request, [RunDisplay()]), request)
