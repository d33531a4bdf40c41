"""Fast, repeatable neuroevolution. Every public name is here, in `compiled` or in `testing`."""

from evocore import spaces
from evocore.cli.flags import command_parser
from evocore.compiled.block import Result
from evocore.config.champions import load_policy
from evocore.errors import EpisodeError, EvocoreError, SettingError, UsageError, suggest
from evocore.experiment import MAX_BYTES, Experiment
from evocore.hookspecs import hookimpl
from evocore.loop import Evolution
from evocore.networks.dense import Dense, Matrix, Shape
from evocore.networks.formula import Formula
from evocore.networks.graph import MAX_DRAWN, MAX_HIDDEN, MAX_LINKS, Link, Networks
from evocore.networks.graph_kernels import ACTIVATIONS, Activation, NetworkArrays
from evocore.networks.phenotypes import Phenotypes
from evocore.networks.policy import Policies, Policy
from evocore.networks.runner import Runner
from evocore.networks.vectors import Vectors
from evocore.parallel.workers import Workers
from evocore.population import REPEATS, RESERVE, Array, Floats, Indices, Population, stack
from evocore.registry import Registry
from evocore.roles import (
    FRAME_RATE,
    MAX_FRAMES,
    OBSERVED,
    Archive,
    Component,
    Contest,
    Domain,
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
from evocore.runs.api import run, start
from evocore.runs.evaluation import evaluate, fresh_keys, reopen
from evocore.runs.folder import Run, find_runs
from evocore.settings import derived, flatten, numeric_columns, setting, state
from evocore.storage.files import write as write_file
from evocore.sweeps.api import resume, sweep
from evocore.sweeps.folder import Sweep
from evocore.tasks.canvas import Canvas
from evocore.tasks.compiled import CompiledTask, Episode
from evocore.tasks.function import Function
from evocore.tasks.objective import Objective
from evocore.tasks.physics import NamedPhysics, Physics
from evocore.tasks.simulation import Simulation
from evocore.tasks.stepped import Moments, SteppedTask, kept_globals, seed_globals
from evocore.tasks.target import target_for_length
from evocore.usercode.loading import load_callable, load_module, user_traceback

__all__ = [
    "ACTIVATIONS",
    "FRAME_RATE",
    "MAX_BYTES",
    "MAX_DRAWN",
    "MAX_FRAMES",
    "MAX_HIDDEN",
    "MAX_LINKS",
    "OBSERVED",
    "REPEATS",
    "RESERVE",
    "Activation",
    "Archive",
    "Array",
    "Canvas",
    "CompiledTask",
    "Component",
    "Contest",
    "Dense",
    "Domain",
    "Environment",
    "Episode",
    "EpisodeError",
    "EvocoreError",
    "Evolution",
    "Experiment",
    "Floats",
    "Formula",
    "Function",
    "Genome",
    "Indices",
    "Link",
    "Matrix",
    "Moments",
    "NamedPhysics",
    "NetworkArrays",
    "Networks",
    "Objective",
    "Observer",
    "Offspring",
    "Outcome",
    "Phenotypes",
    "Physics",
    "Plan",
    "Policies",
    "Policy",
    "Population",
    "Registry",
    "Result",
    "Run",
    "Runner",
    "Schedule",
    "Selection",
    "SettingError",
    "Shape",
    "Simulation",
    "SteppedTask",
    "Sweep",
    "TaskSpec",
    "UsageError",
    "Variation",
    "Vectors",
    "Workers",
    "command_parser",
    "derived",
    "evaluate",
    "find_runs",
    "flatten",
    "fresh_keys",
    "hookimpl",
    "kept_globals",
    "load_callable",
    "load_module",
    "load_policy",
    "numeric_columns",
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
    "sweep",
    "target_for_length",
    "user_traceback",
    "write_file",
]
