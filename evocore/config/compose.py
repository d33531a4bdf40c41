"""Composes presets and named options with Hydra, then applies the user's values."""

import functools
from collections.abc import Hashable
from types import ModuleType
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evocore.config.overrides import assign
from evocore.errors import UsageError
from evocore.experiment import ROLES, RunSettings
from evocore.registry import Registry
from evocore.settings import create

GROUPS = ("algo", *ROLES)
BUDGETS = ("generations", "evaluations")


def registry_for(values: dict[str, Any], *modules: ModuleType) -> Registry:
    """The installed plugins, and those that `plugins=` names. `modules` need no import."""
    named = create(RunSettings, {"plugins": values.get("plugins", [])}, "").plugins
    by_name = {module.__name__: module for module in modules}
    return Registry([by_name.get(name, name) for name in named])


def with_values(config: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Applies the user's values. A budget among them replaces every budget in `config`."""
    for key in values:
        head = key.split(".")[0]
        if head == "presets":
            raise UsageError(f"{key}: no such setting. Choose presets with algo= and env=.")
        if head in ROLES and key == f"{head}.name":
            raise UsageError(f"{key}: choose the component with {head}={values[key]}.")
    if any(values.get(key) is not None for key in BUDGETS):
        values = dict.fromkeys(BUDGETS) | values
    return assign(config, values)


@functools.lru_cache(4)
def _compositions(sources: Hashable) -> dict[tuple[str, ...], dict[str, Any]]:
    """What Hydra has composed from these files and components, by choice of groups."""
    return {}


class Composer:
    """Turns key → value into a whole configuration. Hydra runs once for each choice of groups."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        files = (file for folder in registry.config_dirs for file in folder.rglob("*.yaml"))
        offers = (
            (role, name, offer.distribution)
            for role in ROLES
            for name, rivals in registry.offers[role].items()
            for offer in rivals
        )
        sources = *((file, file.read_bytes()) for file in files if file.is_file()), *offers
        self._composed = _compositions(sources)

    def __call__(self, values: dict[str, Any]) -> dict[str, Any]:
        groups = {
            key: "none" if values[key] is None else str(values[key])
            for key in GROUPS
            if key in values
        }
        chosen = tuple(f"{group}={name}" for group, name in groups.items())
        if chosen not in self._composed:
            for group, name in groups.items():
                self.registry.only(group, name, self.registry.options(group))
            self._composed[chosen] = self._compose(list(chosen))
        rest = {key: value for key, value in values.items() if key not in groups}
        config = with_values(self._composed[chosen], rest)
        texts = {key: config.pop(key) for key in ("out", "label", "start_from") if key in config}
        if "${" in str(config):
            try:
                resolved: Any = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
            except OmegaConfBaseException as error:
                raise UsageError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
            config = resolved
        return config | texts

    def _compose(self, chosen: list[str]) -> dict[str, Any]:
        search_path = create_config_search_path(None)
        for folder in self.registry.config_dirs:
            search_path.prepend("evocore", f"file://{folder}", SearchPathQuery(provider="schema"))
        self._store_components()
        loader = ConfigLoaderImpl(search_path)
        try:
            self._refuse_clashes(loader, chosen)
            composed = loader.load_configuration("config", chosen, RunMode.RUN)
        except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
            group, _, name = (getattr(error, "missing_cfg_file", None) or "").rpartition("/")
            if (kind := "env" if group == "task" else group) in GROUPS:
                self.registry.get(kind, name)
            raise UsageError(f"Cannot compose {' '.join(chosen)}: {error}") from None
        choices = composed.hydra.runtime.choices
        config: Any = OmegaConf.to_container(
            OmegaConf.masked_copy(composed, [str(k) for k in composed if k != "hydra"])
        )
        return dict(config, presets={group: choices[group] for group in ("algo", "env")})

    def _refuse_clashes(self, loader: ConfigLoaderImpl, chosen: list[str]) -> None:
        """Hydra would take the first of two rivals, even for an option that another extends."""
        options = {group: self.registry.options(group) for group in (*GROUPS, "task")}
        if any(len(offers) > 1 for group in options.values() for offers in group.values()):
            for used in loader.compute_defaults_list("config", chosen, RunMode.RUN).defaults:
                group, _, name = (used.config_path or "").rpartition("/")
                if name in options.get(group, {}):
                    self.registry.only("env" if group == "task" else group, name, options[group])

    def _store_components(self) -> None:
        """Makes each component an option of its group. Tasks are the group `task`."""
        store = ConfigStore.instance()
        for role in ROLES:
            group = "task" if role == "env" else role
            store.repo.pop(role, None)
            store.repo.pop(group, None)
            for name in self.registry.offers[role]:
                store.store(name, {"name": name}, group, package=role)
                if role == "env" and name not in self.registry.files["env"]:
                    store.store(name, {"name": name}, "env", package="env")
