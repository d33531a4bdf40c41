"""Sets Hydra up for evocore, and puts it back. Its state is global, and may be the user's too."""

import contextlib
import copy
import functools
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.version import VersionBase

from evocore.experiment import ROLES, RunSettings
from evocore.registry import Registry
from evocore.roles import Component
from evocore.settings import defaults_of

# Where the defaults of Hydra's plugins do not suit a run: higher fitness is better, a search
# repeats, and a job that meets its time limit is requeued.
PLUGIN_DEFAULTS: dict[str, dict[str, Any]] = {
    "hydra/sweeper/optuna": {"direction": "maximize"},
    "hydra/sweeper/sampler/tpe": {"seed": 0},
    "hydra/sweeper/sampler/random": {"seed": 0},
    "hydra/launcher/submitit_slurm": {"max_num_timeout": 20},
}

_LOCK = threading.RLock()


@contextlib.contextmanager
def initialised(registry: Registry, folder: Path, *, complete: bool) -> Iterator[Any]:
    """Gives Hydra's main object, with each component as an option and `folder` first in its path.

    With `complete`, every setting has its default in the configuration, which takes longer.
    """
    with _LOCK, contextlib.ExitStack() as stack:
        Plugins.instance()  # they add to the store as they are found
        for singleton in (GlobalHydra, ConfigStore, JobRuntime, VersionBase):
            theirs = dict(vars(singleton.instance()))
            stack.callback(_restore, singleton, theirs)
        JobRuntime.instance().conf = copy.deepcopy(JobRuntime.instance().conf)
        GlobalHydra.instance().clear()
        store = ConfigStore.instance()
        store.repo = {k: _tree(v) for k, v in store.repo.items() if k.startswith(("hydra", "_"))}
        _store_components(store, registry, complete)
        if complete:
            _change_plugin_defaults(store)
        # Hydra 1.3 warns without this argument, and 1.4 with it.
        options: Any = {"version_base": None} if hydra.__version__.startswith("1.3") else {}
        hydra.initialize_config_dir(str(folder), "evocore", **options)
        yield GlobalHydra.instance().hydra


def known_defaults(kind: type[Component]) -> dict[str, Any]:
    """A component's defaults, or none if `class_for` may choose a class that has others."""
    chooser = next(base for base in kind.__mro__ if "class_for" in vars(base))
    return defaults_of(kind) if chooser is Component else {}


def _restore(singleton: Any, attributes: dict[str, Any]) -> None:
    vars(singleton.instance()).update(attributes)  # a launcher may have replaced the instance


def _tree(node: Any) -> Any:
    return {name: _tree(child) for name, child in node.items()} if isinstance(node, dict) else node


def _store_components(store: ConfigStore, registry: Registry, complete: bool) -> None:
    """Tasks are the group `task`, so that a preset in `env` can have its task's name."""
    store.store("run_settings", defaults_of(RunSettings) if complete else {})
    for role in ROLES:
        for name, offers in registry.offers[role].items():
            node = {"name": name} | (known_defaults(offers[0].value) if complete else {})
            store.store(name, node, "task" if role == "env" else role, package=role)
            if role == "env" and name not in registry.files["env"]:
                store.store(name, node, "env", package="env")


def _change_plugin_defaults(store: ConfigStore) -> None:
    for path, values in PLUGIN_DEFAULTS.items():
        *groups, name = f"{path}.yaml".split("/")
        options = functools.reduce(lambda tree, group: tree.get(group, {}), groups, store.repo)
        if name in options:  # and else that plugin is not installed
            options[name] = copy.deepcopy(options[name])
            options[name].node.merge_with(values)
