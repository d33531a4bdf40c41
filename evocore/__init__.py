"""Fast, repeatable neuroevolution. Every public name is here, in `compiled` or in `testing`."""

from evocore import spaces
from evocore.canvas import Canvas
from evocore.compiled.forward import ACTIVATIONS, Activation, NetworkArrays
from evocore.errors import EpisodeError, EvocoreError, SettingError, UsageError, suggest
from evocore.experiment import Experiment
from evocore.hookspecs import hookimpl
from evocore.loop import Evolution
from evocore.network import MAX_HIDDEN, MAX_LINKS, Link, Networks, Runner
from evocore.policy import Policy, load_policy
from evocore.population import Array, Floats, Indices, Population, stack
from evocore.registry import Registry
from evocore.roles import (
    FRAME_RATE,
    MAX_FRAMES,
    Archive,
    Component,
    Environment,
    Genome,
    Observer,
    Offspring,
    Outcome,
    Plan,
    Schedule,
    Selection,
    TaskSpec,
    Variation,
)
from evocore.runs.evaluation import evaluate, fresh_keys, reopen
from evocore.runs.folder import Run, find_runs
from evocore.runs.runner import resume, run, start
from evocore.settings import derived, flatten, setting, state
from evocore.tasks.compiled import CompiledTask, Episode, Physics
from evocore.tasks.function import Function
from evocore.tasks.stepped import SteppedTask, kept_globals, seed_globals
from evocore.usercode import load_module, user_traceback
from evocore.workers import Workers

__all__ = [
    "ACTIVATIONS",
    "FRAME_RATE",
    "MAX_FRAMES",
    "MAX_HIDDEN",
    "MAX_LINKS",
    "Activation",
    "Archive",
    "Array",
    "Canvas",
    "CompiledTask",
    "Component",
    "Environment",
    "Episode",
    "EpisodeError",
    "EvocoreError",
    "Evolution",
    "Experiment",
    "Floats",
    "Function",
    "Genome",
    "Indices",
    "Link",
    "NetworkArrays",
    "Networks",
    "Observer",
    "Offspring",
    "Outcome",
    "Physics",
    "Plan",
    "Policy",
    "Population",
    "Registry",
    "Run",
    "Runner",
    "Schedule",
    "Selection",
    "SettingError",
    "SteppedTask",
    "TaskSpec",
    "UsageError",
    "Variation",
    "Workers",
    "derived",
    "evaluate",
    "find_runs",
    "flatten",
    "fresh_keys",
    "hookimpl",
    "kept_globals",
    "load_module",
    "load_policy",
    "reopen",
    "resume",
    "run",
    "seed_globals",
    "setting",
    "spaces",
    "stack",
    "start",
    "state",
    "suggest",
    "user_traceback",
]
