"""Composes presets and named options with Hydra, then applies the user's values.

Hydra runs once for each choice of groups, and not for each job, which would take several times as
long as a small run.
"""

import contextlib
import functools
import re
import time
from collections.abc import Hashable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs
import hydra
import yaml
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evocore.config.hydra_state import initialised, known_defaults
from evocore.config.overrides import DELETE, assign, key_of, look_up, typed
from evocore.errors import UsageError, suggest
from evocore.experiment import BUDGETS, ROLES, RunSettings
from evocore.registry import Registry
from evocore.settings import create, defaults_of, flatten

GROUPS = ("algo", *ROLES)
HYDRA_ERRORS = (HydraException, OmegaConfBaseException, yaml.YAMLError)


@attrs.frozen
class Source:
    """What a configuration is composed from, beside the installed plugins.

    Attributes:
        modules: Plugins that were passed as modules, and need no import.
        config_dirs: From `--config-dir`.
        config_name: From `--config-name`.
        hydra: The overrides of Hydra's own settings, as typed.
    """

    modules: tuple[ModuleType, ...] = ()
    config_dirs: tuple[Path, ...] = ()
    config_name: str | None = None
    hydra: tuple[str, ...] = ()


def with_values(config: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Applies the user's values. A budget among them replaces every budget in `config`."""
    for key in values:
        head = key.split(".")[0]
        if head == "presets":
            raise UsageError(f"{key}: no such setting. Choose presets with algo= and env=.")
        if head in ROLES and key == f"{head}.name":
            raise UsageError(f"{key}: choose the component with {head}={values[key]}.")
    if any(values.get(key) not in (None, DELETE) for key in BUDGETS):
        values = dict.fromkeys(BUDGETS) | values
    return assign(config, values)


@functools.lru_cache(32)
def _compositions(sources: Hashable) -> dict[tuple[str, ...], dict[str, Any]]:
    """What Hydra has composed from these files and components, by choice of groups."""
    return {}


class Composer:
    """Turns key → value into a whole configuration.

    Attributes:
        plugins: Those that `plugins=` names.
        registry: They and the installed ones.
        groups: The keys that choose an option. A folder of configurations may add to evocore's.
    """

    def __init__(self, plugins: Any, source: Source) -> None:
        by_name = {module.__name__: module for module in source.modules}
        named = create(RunSettings, {"plugins": plugins}, "").plugins
        self.plugins = [by_name.get(name, name) for name in named]
        self.registry = Registry(self.plugins, source.config_dirs)
        others = self.registry.files.keys() - {*GROUPS, "task", "study", *defaults_of(RunSettings)}
        self.groups = (*GROUPS, *sorted(others))
        self.source, self._started = source, time.localtime()

    def __call__(self, values: dict[str, Any]) -> dict[str, Any]:
        rest = {key: value for key, value in values.items() if key not in self.groups}
        config = with_values(self._composed(values), rest)
        folder = config.pop("hydra")["run"]["dir"]
        if folder and config.get("out") is None:
            config["out"] = folder
        label = {"label": config.pop("label")} if "label" in config else {}  # it stays as typed
        if "${" in str(config):
            config = self.resolve(config, config, values)
        return config | label

    def hydra_settings(self, values: dict[str, Any]) -> dict[str, Any]:
        """Hydra's own part of the configuration, with its interpolations as they were typed."""
        settings: dict[str, Any] = self._composed(values)["hydra"]
        return settings

    def resolve(
        self, text: Any, config: dict[str, Any], values: dict[str, Any], job: int = 0
    ) -> Any:
        """`text` with its interpolations filled in, for a job with this configuration."""
        typed_values = (f"{key}={typed(value)}" for key, value in sorted(values.items()))
        own = {"name": "evocore", "num": job, "id": job, "override_dirname": ",".join(typed_values)}
        known = defaults_of(RunSettings) | config | {"label": None, "_text": self._dated(text)}
        known["hydra"] = {"job": own, "runtime": self.hydra_settings(values)["runtime"]}
        if isinstance(label := config.get("label") or values.get("label"), str):
            known["label"] = label.replace("${", r"\${")
        for role in ROLES:
            if offers := self.registry.offers[role].get(look_up(config, f"{role}.name")):
                known[role] = known_defaults(offers[0].value) | config[role]
        try:
            root = OmegaConf.create(known, flags={"allow_objects": True})
            found = root["_text"]
            return OmegaConf.to_container(found, resolve=True) if isinstance(text, dict) else found
        except OmegaConfBaseException as error:
            key = str(error.full_key).removeprefix("_text").lstrip(".") or "out"
            raise UsageError(f"{key}: {str(error).splitlines()[0]}") from None

    @contextlib.contextmanager
    def hydra(self, *, complete: bool = True) -> Iterator[tuple[Any, str, list[str]]]:
        """Gives Hydra's main object, with the config name and the overrides to pass to it."""
        name, folders = self.source.config_name or "config", self.registry.config_dirs
        first = folders[0]
        if self.source.config_name:
            name = name.removesuffix(".yaml")
            candidates = [*self.source.config_dirs, *folders]
            homes = [folder for folder in candidates if (folder / f"{name}.yaml").is_file()]
            if not homes:
                names = (file.stem for folder in candidates for file in folder.glob("*.yaml"))
                raise UsageError(
                    f"--config-name: there is no {name}.yaml. Name its folder with --config-dir. "
                    + suggest(name, names)
                )
            first = homes[0]
        others = [f"file://{folder}" for folder in folders if folder != first and folder.is_dir()]
        overrides = [f"hydra.searchpath={typed(others)}"] if others else []
        with initialised(self.registry, first, complete=complete) as main:
            try:
                yield main, name, [*overrides, *self.source.hydra]
            except HYDRA_ERRORS as error:
                raise self._explain(error, main) from None

    def _dated(self, text: Any) -> Any:
        """Gives every job of a sweep the same `${now:...}`, and `${hydra:...}` its own."""
        if isinstance(text, dict):
            return {key: self._dated(value) for key, value in text.items()}
        if not isinstance(text, str):
            return text
        text = re.sub(r"\$\{now:([^${}]*)\}", lambda m: time.strftime(m[1], self._started), text)
        return text.replace("${hydra:", "${hydra.")

    @functools.cached_property
    def _cache(self) -> dict[tuple[str, ...], dict[str, Any]]:
        registry = self.registry
        files = [file for folder in registry.config_dirs for file in folder.rglob("*.yaml")]
        contents = [(file, file.read_bytes()) for file in files if file.is_file()]
        offers = [
            (role, name, offer.distribution, offer.value)
            for role in ROLES
            for name, rivals in registry.offers[role].items()
            for offer in rivals
        ]
        return _compositions((*contents, *offers, self.source.config_name, self.source.hydra))

    def _composed(self, values: dict[str, Any]) -> dict[str, Any]:
        groups = {
            group: "none" if values[group] in (None, DELETE) else str(values[group])
            for group in self.groups
            if group in values
        }
        chosen = tuple(f"{group}={name}" for group, name in groups.items())
        if chosen not in self._cache:
            for group, name in groups.items():
                self.registry.only(group, name, self.registry.options(group))
            self._cache[chosen] = self._compose(list(chosen))
        return self._cache[chosen]

    def _compose(self, chosen: list[str]) -> dict[str, Any]:
        if any(key_of(word) not in GROUPS for word in chosen):  # Hydra wants + before a new group
            listed = self.hydra_settings({})["runtime"]["choices"]
            chosen = [word if key_of(word) in (*GROUPS, *listed) else f"+{word}" for word in chosen]
        complete = bool(self.source.hydra or self.source.config_name)
        with self.hydra(complete=complete) as (main, name, overrides):
            self._refuse_clashes(main, name, [*overrides, *chosen])
            composed = hydra.compose(name, [*overrides, *chosen], return_hydra_config=True)
        config: Any = OmegaConf.to_container(composed)
        choices = config["hydra"]["runtime"]["choices"]
        if "algo" not in choices or "env" not in choices:
            raise UsageError(f"{name}.yaml must begin with the line 'defaults: [config, _self_]'.")
        unused = ("help", "hydra_help", "job_logging", "hydra_logging", "overrides")
        config["hydra"] = {k: v for k, v in config["hydra"].items() if k not in unused}
        return dict(config, presets={group: choices[group] for group in ("algo", "env")})

    def _refuse_clashes(self, main: Any, config_name: str, overrides: list[str]) -> None:
        """Hydra would take the first of two rivals, even for an option that another extends."""
        options = {group: self.registry.options(group) for group in (*GROUPS, "task")}
        if any(len(offers) > 1 for group in options.values() for offers in group.values()):
            found = main.config_loader.compute_defaults_list(config_name, overrides, RunMode.RUN)
            for used in found.defaults:
                group, _, name = (used.config_path or "").rpartition("/")
                if name in options.get(group, {}):
                    self.registry.only("env" if group == "task" else group, name, options[group])

    def _explain(self, error: Exception, main: Any) -> UsageError:
        """Hydra's error in a line, with the nearest name where one is unknown."""
        group, _, name = (getattr(error, "missing_cfg_file", None) or "").rpartition("/")
        if (kind := "env" if group == "task" else group) in GROUPS:
            self.registry.get(kind, name)
        if group.startswith("hydra/"):
            hint = suggest(name, main.config_loader.get_group_options(group))
            extras = "SLURM needs evocore's 'slurm' extra, and Optuna its 'optuna' extra."
            return UsageError(f"{group}: '{name}' is no choice. {hint} {extras}")
        reason = ": ".join(str(e).strip().split("\n")[0] for e in (error, error.__cause__) if e)
        for key in map(key_of, self.source.hydra):
            if f"Could not override '{key}'" in reason and "/" not in key:
                groups = [word for word in self.source.hydra if "/" in key_of(word)]
                settings = hydra.compose("config", groups, return_hydra_config=True).hydra
                tree: Any = OmegaConf.to_container(settings)
                hint = suggest(key, dict(flatten(tree, "hydra.")))
                return UsageError(f"{key}: no such setting. {hint}")
        return UsageError(f"Cannot compose the configuration: {reason}")
