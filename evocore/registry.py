"""Finds plugins and what they offer. A broken or clashing one stops only what needs it."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import attrs
import pluggy

from evocore import hookspecs
from evocore.errors import UsageError, suggest
from evocore.usercode import load_module

HOOKS = {
    "env": "evocore_environments",
    "schedule": "evocore_schedules",
    "genome": "evocore_genomes",
    "variation": "evocore_variations",
    "selection": "evocore_selections",
    "archive": "evocore_archives",
    "observer": "evocore_observers",
    "command": "evocore_commands",
    "report section": "evocore_report_sections",
}


@attrs.frozen
class Offer:
    """Something that a plugin offers: a class, a function, or the path of a YAML file."""

    plugin: str
    value: Any


class Registry:
    """The installed plugins, and those in `extra`.

    Attributes:
        offers: kind → name → who offers it. The kinds are the keys of `HOOKS`.
        files: config group → name → who offers a YAML file of that name.
        broken: plugin → why it did not load.
        versions: plugin → its version.
    """

    def __init__(self, extra: Sequence[str] = ()) -> None:
        self.manager = pluggy.PluginManager("evocore")
        self.manager.add_hookspecs(hookspecs)
        self.offers: dict[str, dict[str, list[Offer]]] = defaultdict(dict)
        self.files: dict[str, dict[str, list[Offer]]] = defaultdict(dict)
        self.config_dirs: list[Path] = []
        self.broken: dict[str, str] = {}
        self.versions: dict[str, str] = {}
        for point, version in _entry_points():
            name = point.value.removesuffix(".builtin")
            try:
                self._add(name, point.load(), version)
            except (Exception, SystemExit) as error:
                self.broken[name] = f"{type(error).__name__}: {error}"
        for name in sorted(extra):
            module = load_module(name)
            try:
                self._add(name, module, str(getattr(module, "__version__", "local")))
            except Exception as error:
                raise UsageError(f"The plugin {name} does not load: {error}") from None

    def get(self, kind: str, name: str) -> Any:
        """The one thing of this kind and name."""
        return self.only(kind, name, self.offers[kind]).value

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
        """What `group=` can select: YAML files and components. A task's own preset stands for it."""
        options = dict(self.files[group])
        for name, offers in self.offers[group].items():
            if group != "env" or name not in options:
                options[name] = offers + options.get(name, [])
        return dict(sorted(options.items()))

    def _add(self, name: str, module: Any, version: str) -> None:
        if self.manager.is_registered(module):
            return
        # A manager of its own first, so that a plugin that fails halfway leaves nothing behind.
        trial = pluggy.PluginManager("evocore")
        trial.add_hookspecs(hookspecs)
        trial.register(module, name)
        trial.check_pending()
        offered = [
            (kind, key, value)
            for kind, hook in HOOKS.items()
            for result in getattr(trial.hook, hook)()
            for key, value in result.items()
        ]
        folders = [Path(path) for result in trial.hook.evocore_config_dirs() for path in result]
        self.manager.register(module, name)
        self.versions[name] = version
        for kind, key, value in offered:
            self.offers[kind].setdefault(key, []).append(Offer(name, value))
        self.config_dirs += folders
        for file in (file for folder in folders for file in sorted(folder.glob("*/*.yaml"))):
            self.files[file.parent.name].setdefault(file.stem, []).append(Offer(name, file))


@functools.cache
def _entry_points() -> list[tuple[metadata.EntryPoint, str]]:
    points = sorted(metadata.entry_points(group="evocore"), key=lambda point: point.value)
    if not points:
        raise UsageError("evocore is not installed. In its folder, run: pip install -e .")
    version = functools.cache(lambda distribution: distribution.version if distribution else "")
    return [(point, version(point.dist)) for point in points]
