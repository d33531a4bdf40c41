"""What a user asked for, new or stored, as an experiment with the plugins that it needs."""

from types import ModuleType
from typing import Any

import attrs

from evocore.config.build import build, describe, documented
from evocore.config.compose import GROUPS, Composer, registry_for, with_values
from evocore.config.overrides import Overrides
from evocore.errors import UsageError
from evocore.experiment import ROLES, Experiment
from evocore.registry import Registry
from evocore.roles import Component
from evocore.settings import plain


@attrs.frozen
class Request:
    """Values by key, and components that were made in Python, by role."""

    values: dict[str, Any]
    given: dict[str, Component] = attrs.Factory(dict)
    registry: Registry = attrs.field(
        default=attrs.Factory(lambda self: registry_for(self.values), takes_self=True)
    )

    @classmethod
    def parse(cls, arguments: tuple[str, ...] | list[str], **keywords: Any) -> "Request":
        """From `key=value` arguments and Python keywords."""
        values, given = Overrides(arguments).single(), {}
        for key, value in keywords.items():
            if key in values:
                raise UsageError(f"{key} is given twice. Keep one.")
            if key in ROLES and not isinstance(value, str):
                given[key] = value
            elif key == "plugins" and isinstance(value, list | tuple):
                values[key] = [p.__name__ if isinstance(p, ModuleType) else p for p in value]
            else:
                values[key] = value
        if "study" in values:
            raise UsageError("A study is a sweep: run it on the command line, with -m.")
        return cls(values, given)

    def experiment(self) -> Experiment:
        """A new experiment."""
        own = tuple(f"{role}." for role in self.given)
        composed = {key: value for key, value in self.values.items() if not key.startswith(own)}
        if "env" in self.given:
            composed["env"] = "external"  # so that no preset's budget or schedule applies
        config = self._with_given(Composer(self.registry)(composed))
        if "env" in self.given:
            config["presets"] = config["presets"] | {"env": config["env"]["name"]}
        rest = {key: value for key, value in self.values.items() if key.startswith(own)}
        return build(with_values(config, rest), self.registry, self.given)

    def reopen(self, stored: dict[str, Any], *, same_run: bool) -> Experiment:
        """A stored configuration with these values. Code that it names must be named again.

        With `same_run`, only values that leave the results alone may differ.
        """
        if stored.get("plugins") and "plugins" not in self.values:
            _ask_again("plugins", f"[{','.join(map(str, stored['plugins']))}]")
        for key in GROUPS:
            if key in self.values:
                raise UsageError(f"{key}: a stored run keeps its components. Start a new run.")
        config = with_values(self._with_given(stored | {"cluster": None}), self.values)
        for key, facts in documented(config, self.registry, self.given).items():
            role, _, name = key.rpartition(".")
            before = (stored.get(role, {}) if role else stored).get(name)
            named = role in self.given or any(
                k == key or k.startswith(f"{key}.") for k in self.values
            )
            if facts.names_code and facts.names_code(before) and not named:
                _ask_again(key, before)
            free = facts.neutral or (facts.names_code and facts.names_code(before))
            after = (config[role] if role else config).get(name)
            if same_run and named and not free and before != plain(after):
                raise UsageError(
                    f"{key} was {before} and decides the results, so this run cannot go on with "
                    f"{after}. Start a new run."
                )
        return build(config, self.registry, self.given)

    def _with_given(self, config: dict[str, Any]) -> dict[str, Any]:
        return config | {role: describe(role, c, self.registry) for role, c in self.given.items()}


def _ask_again(key: str, value: object) -> None:
    how = "pass it again in Python" if str(value).startswith("<") else f"add '{key}={value}'"
    raise UsageError(
        f"This run used {key}={value}. A stored run never loads code by itself: "
        f"if you trust it, {how}."
    )
