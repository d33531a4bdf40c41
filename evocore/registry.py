"""Finds plugins and what they offer. A broken or clashing one stops only what needs it."""

import inspect
from collections import defaultdict
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs
import pluggy

from evocore import hookspecs, roles
from evocore.errors import UsageError, suggest
from evocore.networks.graph_kernels import ACTIVATIONS
from evocore.networks.phenotypes import Phenotypes
from evocore.settings import settings_of
from evocore.usercode.loading import load_module
from evocore.usercode.origin import entry_points

BUILTIN = "evocore.cli.builtin"
HOOKS = {
    "env": "evocore_environments",
    "adapter": "evocore_adapters",
    "schedule": "evocore_schedules",
    "genome": "evocore_genomes",
    "variation": "evocore_variations",
    "selection": "evocore_selections",
    "archive": "evocore_archives",
    "phenotype": "evocore_phenotypes",
    "activation": "evocore_activations",
    "observer": "evocore_observers",
    "command": "evocore_commands",
    "report section": "evocore_report_sections",
}
BASES: dict[str, type] = {
    "env": roles.Environment,
    "schedule": roles.Schedule,
    "genome": roles.Genome,
    "variation": roles.Variation,
    "selection": roles.Selection,
    "archive": roles.Archive,
    "phenotype": Phenotypes,
    "observer": roles.Observer,
}


@attrs.frozen
class Offer:
    """Something that a plugin offers: a class, a function, or the path of a YAML file."""

    plugin: str
    value: Any
    distribution: str


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """Skips a module's classes and data at once. pluggy's look at each took most of a start."""
        if isinstance(plugin, ModuleType) and not inspect.isroutine(vars(plugin).get(name, len)):
            return None
        return super().parse_hookimpl_opts(plugin, name)


class Registry:
    """The installed plugins, those in `extra`, and the presets in `folders`.

    Attributes:
        offers: kind → name → who offers it. The kinds are the keys of `HOOKS`.
        files: config group → name → who offers a YAML file of that name.
        broken: plugin → why it did not load.
        versions: plugin → its version.
    """

    def __init__(
        self, extra: Sequence[str | ModuleType] = (), folders: Sequence[Path] = ()
    ) -> None:
        self.manager = _Manager("evocore")
        self.manager.add_hookspecs(hookspecs)
        self.offers: dict[str, dict[str, list[Offer]]] = defaultdict(dict)
        self.files: dict[str, dict[str, list[Offer]]] = defaultdict(dict)
        self.config_dirs: list[Path] = []
        self.broken: dict[str, str] = {}
        self.versions: dict[str, str] = {}
        for point, distribution, version in _entry_points():
            name = "evocore" if point.value == BUILTIN else point.value
            try:
                self._add(name, point.load(), distribution, version)
            except (Exception, SystemExit) as error:
                self.broken[name] = f"{type(error).__name__}: {error}"
        for source in sorted(extra, key=name_of):
            name = name_of(source)
            module = load_module(source) if isinstance(source, str) else source
            try:
                self._add(name, module, name, str(getattr(module, "__version__", "local")))
            except Exception as error:
                raise UsageError(f"The plugin {name} does not load: {error}") from None
            if not self.manager.get_hookcallers(module):
                raise UsageError(
                    f"The plugin {name} offers nothing. Mark a hook such as evocore_variations "
                    "with @evocore.hookimpl."
                )
        for folder in folders:
            self._add_folder(folder, str(folder), str(folder))

    def get(self, kind: str, name: str) -> Any:
        """The one thing of this kind and name."""
        return self.only(kind, name, self.offers[kind]).value

    def activation(self, name: str) -> Any:
        """A plugin's activation. The built-in ones are among those that an error suggests."""
        built_in: dict[str, list[Offer]] = {name: [] for name in ACTIVATIONS}
        return self.only("activation", name, built_in | self.offers["activation"]).value

    def only(self, kind: str, name: str, choices: dict[str, list[Offer]]) -> Offer:
        """The offer called `name`, unless there is none or more than one."""
        offers = choices.get(name, [])
        if not offers:
            message = f"No installed plugin offers {kind} '{name}'. {suggest(name, choices)}"
            failures = (f"\nThe plugin {p} failed to load: {why}" for p, why in self.broken.items())
            raise UsageError(message + "".join(failures))
        if len(offers) > 1:
            plugins = " and ".join(offer.plugin for offer in offers)
            raise UsageError(f"{kind} '{name}' is claimed by {plugins}. Rename or remove one.")
        return offers[0]

    def options(self, group: str) -> dict[str, list[Offer]]:
        """What `group=` can select: YAML files and components.

        A task's preset of the same name stands for it, if one distribution ships both. Presets
        reach tasks through the group `task`.
        """
        options = dict(self.files[group])
        for name, offers in self.offers["env" if group == "task" else group].items():
            presets = options.get(name, [])
            covered = {preset.distribution for preset in presets if group == "env"}
            options[name] = [o for o in offers if o.distribution not in covered] + presets
        return dict(sorted(options.items()))

    def _add(self, name: str, module: Any, distribution: str, version: str) -> None:
        if self.manager.is_registered(module):
            return
        try:
            self.manager.register(module, name)
            offered, folders = self._offers_of(module)
        except BaseException:  # a plugin that fails halfway leaves nothing behind
            if self.manager.is_registered(module):
                self.manager.unregister(module)
            raise
        self.versions[name] = version
        for kind, key, value in offered:
            self.offers[kind].setdefault(key, []).append(Offer(name, value, distribution))
        for folder in folders:
            self._add_folder(folder, name, distribution)

    def _offers_of(self, module: Any) -> tuple[list[tuple[str, str, Any]], list[Path]]:
        """Each (kind, name, value) that a registered plugin offers, and its folders."""
        hooks = [*HOOKS.values(), "evocore_config_dirs"]
        results: dict[str, list[Any]] = {}
        for caller in self.manager.get_hookcallers(module) or ():
            own = [one for one in caller.get_hookimpls() if one.plugin is module]
            if not (caller.has_spec() or all(one.optionalhook for one in own)):
                known = [*hooks, "evocore_study_finished"]
                raise UsageError(f"{caller.name} is no hook. {suggest(caller.name, known)}")
            if caller.name in hooks:
                results[caller.name] = [one.function() for one in own]
        offered = [
            (kind, key, _checked(kind, key, value))
            for kind, hook in HOOKS.items()
            for result in results.get(hook, ())
            for key, value in (result or {}).items()
        ]
        paths = [path for result in results.get("evocore_config_dirs", ()) for path in result or ()]
        return offered, [Path(path).resolve() for path in paths]

    def _add_folder(self, folder: Path, plugin: str, distribution: str) -> None:
        if folder not in self.config_dirs:
            self.config_dirs.append(folder)
            for file in sorted(folder.glob("*/*.yaml")):
                offer = Offer(plugin, file, distribution)
                self.files[file.parent.name].setdefault(file.stem, []).append(offer)


def name_of(plugin: str | ModuleType) -> str:
    """What a run records of an item of `plugins=`."""
    return plugin if isinstance(plugin, str) else plugin.__name__


def _checked(kind: str, name: str, value: Any) -> Any:
    """Refuses a class that no run could use, so that it fails once, under its plugin's name."""
    if kind == "activation" and name in ACTIVATIONS:
        raise TypeError(f"{kind} '{name}' is built in. Give yours another name.")
    if base := BASES.get(kind):
        if base not in getattr(value, "__mro__", ()):
            raise TypeError(f"{kind} '{name}' must be a subclass of evocore.{base.__name__}.")
        if inspect.isabstract(value):
            missing = ", ".join(sorted(value.__abstractmethods__))
            raise TypeError(f"{kind} '{name}' must implement {missing}.")
        if base is Phenotypes and getattr(value, "kind", None) != name:
            raise TypeError(f"{kind} '{name}' must have kind = '{name}'.")
        if base not in (roles.Observer, Phenotypes):
            if not attrs.has(value):
                raise TypeError(f"{kind} '{name}' must be decorated with @attrs.define.")
            settings_of(value)
    return value


def _entry_points() -> list[tuple[metadata.EntryPoint, str, str]]:
    """The core is first, so that no plugin hides its config.yaml."""
    points = sorted(entry_points(), key=lambda p: (p[0].value != BUILTIN, p[0].value))
    if not points or points[0][0].value != BUILTIN:
        raise UsageError(
            "This version of evocore is not installed. In its folder, run: pip install -e ."
        )
    return points
