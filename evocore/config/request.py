"""What a user asked for, new or stored, as an experiment with the plugins that it needs."""

import logging
import shlex
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import attrs

from evocore.config.build import Given, build, describe, documented
from evocore.config.compose import GROUPS, Composer, registry_for, with_values
from evocore.config.overrides import Overrides, as_arguments, look_up
from evocore.errors import UsageError
from evocore.experiment import ROLES, Experiment
from evocore.registry import Registry
from evocore.settings import plain


@attrs.frozen
class Request:
    """Values by key, and components that were made in Python, by role."""

    values: dict[str, Any]
    given: Given = attrs.Factory(dict)
    registry: Registry = attrs.field(
        default=attrs.Factory(lambda self: registry_for(self.values), takes_self=True)
    )

    @classmethod
    def parse(cls, arguments: Sequence[str], **keywords: Any) -> "Request":
        """From `key=value` arguments and Python keywords."""
        values, given, modules = Overrides(arguments).single(), {}, []
        for key, value in keywords.items():
            if key in values:
                raise UsageError(f"{key} is given twice. Keep one.")
            if key in ROLES and not isinstance(value, str | None):
                given[key] = value
            elif key == "plugins" and isinstance(value, list | tuple):
                modules = [item for item in value if isinstance(item, ModuleType)]
                values[key] = [item.__name__ if item in modules else str(item) for item in value]
            else:
                values[key] = value
        if "study" in values:
            raise UsageError("A study is a sweep: run it on the command line, with -m.")
        return cls(values, given, registry_for(values, *modules))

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
            _ask_again("plugins", stored["plugins"])
        for key in GROUPS:
            if key in self.values:
                raise UsageError(f"{key}: a stored run keeps its components. Start a new run.")
        config = with_values(self._with_given(stored | {"cluster": None}), self.values)
        for key, facts in documented(config, self.registry, self.given).items():
            before, after = look_up(stored, key), plain(look_up(config, key))
            is_code = facts.names_code is not None and facts.names_code(before)
            if not self._names(key):
                if is_code:
                    _ask_again(key, before)
            elif same_run and before != after and not facts.neutral:
                if not is_code:
                    raise UsageError(
                        f"{key} was {before} and decides the results, so this run cannot go on "
                        f"with {after}. Start a new run."
                    )
                # The file may have moved, so this is the user's call.
                logging.getLogger("evocore").warning(
                    "%s was %s, and is now %s.", key, before, after
                )
        return build(config, self.registry, self.given)

    def code(self, config: dict[str, Any]) -> dict[str, Any]:
        """The settings in `config` that name code, which `resume` must be given again."""
        return {
            key: look_up(config, key)
            for key, facts in documented(config, self.registry, self.given).items()
            if facts.names_code and facts.names_code(look_up(config, key))
        }

    def _names(self, key: str) -> bool:
        return key.partition(".")[0] in self.given or any(
            f"{other}.".startswith(f"{key}.") for other in self.values
        )

    def _with_given(self, config: dict[str, Any]) -> dict[str, Any]:
        return config | {role: describe(role, c, self.registry) for role, c in self.given.items()}


def _ask_again(key: str, value: object) -> None:
    (argument,) = as_arguments({key: value})
    how = "pass it again in Python" if str(value)[0] == "<" else f"add {shlex.quote(argument)}"
    raise UsageError(
        f"This run used {argument}. A stored run never loads code by itself: "
        f"if you trust it, {how}."
    )
