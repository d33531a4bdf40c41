"""Builds an `Experiment` from a whole configuration, checking every part of it."""

from collections.abc import Iterator
from typing import Any

import attrs

from evocore.errors import UsageError
from evocore.experiment import ROLES, Experiment, RunSettings
from evocore.registry import Registry
from evocore.roles import Component
from evocore.settings import About, about, create, settings_of, values_of


def build(
    config: dict[str, Any], registry: Registry, given: dict[str, Component] | None = None
) -> Experiment:
    """The experiment that `config` describes. A component in `given` brings its own class."""
    parts, names = {}, {}
    for role, name, kind, values in _roles(config, registry, given or {}):
        names[role], parts[role] = name, create(kind, values, f"{role}.")
    top = {key: value for key, value in config.items() if key not in (*ROLES, "presets")}
    settings = create(RunSettings, top, "")
    for name in settings.observers:
        registry.get("observer", name)
    return Experiment(settings, **parts, names=names, presets=config.get("presets", {}))


def describe(role: str, component: Component, registry: Registry) -> dict[str, Any]:
    """The configuration of a component that was made in Python."""
    kind = type(component)
    if not (isinstance(component, Component) and attrs.has(kind)):
        raise UsageError(
            f"{role}= takes a component, such as evocore.Function(...), not {component!r}."
        )
    known = (name for name, offers in registry.offers[role].items() if offers[0].value is kind)
    values = {name: getattr(component, name) for name in values_of(component)}
    return {"name": next(known, kind.__qualname__)} | values


def documented(
    config: dict[str, Any], registry: Registry, given: dict[str, Component]
) -> dict[str, About]:
    """Every setting that `config` can hold, by key."""
    found = {name: about(field) for name, field in settings_of(RunSettings).items()}
    for role, _, kind, _ in _roles(config, registry, given):
        found |= {f"{role}.{name}": about(field) for name, field in settings_of(kind).items()}
    return found


def _roles(
    config: dict[str, Any], registry: Registry, given: dict[str, Component]
) -> Iterator[tuple[str, str, type[Any], dict[str, Any]]]:
    for role in ROLES:
        if not (isinstance(config.get(role), dict) and isinstance(config[role].get("name"), str)):
            raise UsageError(f"The configuration has no {role}.name. Choose one with {role}=NAME.")
        values = dict(config[role])
        name = values.pop("name")
        yield role, name, type(given[role]) if role in given else registry.get(role, name), values
