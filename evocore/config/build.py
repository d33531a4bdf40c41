"""Builds an `Experiment` from a whole configuration, checking every part of it."""

import functools
from collections.abc import Iterator
from typing import Any, ClassVar, NoReturn

import attrs

from evocore.config.overrides import look_up
from evocore.errors import UsageError, suggest
from evocore.experiment import FORMAT, ROLES, Experiment, RunSettings
from evocore.networks.policy import champion_file, read_champion
from evocore.registry import Registry
from evocore.roles import Component
from evocore.settings import About, about, create, settings_of

Given = dict[str, Component]
"""Components that were made in Python, by role. Each brings its own class."""


@attrs.define
class Idle(Component):
    """Stands in for a role whose plugin is not needed, as when a champion is evaluated."""

    score_is_fitness: ClassVar[bool] = True

    def record_observations(self) -> None:
        """As a task, it has none."""


def build(
    config: dict[str, Any], registry: Registry, given: Given, format: int = FORMAT
) -> Experiment:
    """The experiment that `config` describes."""
    top = {key: value for key, value in config.items() if key not in (*ROLES, "presets")}
    roles = list(_roles(config, registry, given))
    known = documented(config, registry, given)
    for key in [*top, *(f"{role}.{name}" for role, _, values in roles for name in values)]:
        if key not in known:
            _refuse_key(str(key), look_up(config, str(key)), list(known), config, registry)
    settings = create(RunSettings, top, "")
    for name in settings.observers:
        registry.get("observer", name)
    parts = {role: create(kind, values, f"{role}.") for role, kind, values in roles}
    names = {role: config[role]["name"] for role in ROLES}
    start = None
    if settings.start_from is not None:
        find_kind = functools.partial(registry.get, "phenotype")
        start = read_champion(champion_file(settings.start_from), find_kind)
    presets = config.get("presets", {})
    return Experiment(
        settings,
        **parts,
        names=names,
        find_activation=registry.activation,
        presets=presets,
        start=start,
        format=format,
    )


def describe(role: str, component: Component, registry: Registry) -> dict[str, Any]:
    """The configuration of a component that was made in Python."""
    kind = type(component)
    if not (isinstance(component, Component) and attrs.has(kind)):
        raise UsageError(
            f"{role}= takes a component, such as evocore.Function(...), not {component!r}."
        )
    known = (name for name, offers in registry.offers[role].items() if offers[0].value is kind)
    values = {name: getattr(component, name) for name in settings_of(kind)}
    return {"name": next(known, kind.__qualname__)} | values


def documented(
    config: dict[str, Any], registry: Registry, given: Given, *, trusted: bool = True
) -> dict[str, About]:
    """Every setting that `config` can hold, by key. Unless `trusted`, it imports nothing for it."""
    found = {name: about(field) for name, field in settings_of(RunSettings).items()}
    for role, kind, _ in _roles(config, registry, given, trusted=trusted):
        found |= {f"{role}.{name}": about(field) for name, field in settings_of(kind).items()}
    return found


def _roles(
    config: dict[str, Any], registry: Registry, given: Given, *, trusted: bool = True
) -> Iterator[tuple[str, type[Any], dict[str, Any]]]:
    for role in ROLES:
        if not isinstance(look_up(config, f"{role}.name"), str):
            raise UsageError(f"The configuration has no {role}.name. Choose one with {role}=NAME.")
        values = dict(config[role])
        name = values.pop("name")
        kind: Any = type(given[role]) if role in given else registry.get(role, name)
        if trusted:  # it may import code that a setting names
            kind = kind.class_for(values)
        yield role, kind, values


def _refuse_key(
    key: str, value: Any, known: list[str], config: dict[str, Any], registry: Registry
) -> NoReturn:
    """Points to the same name under another role or component, or else to the nearest key."""
    role = key.rpartition(".")[0]
    while not role and isinstance(value, dict) and value:  # as in algo.threshold=1
        inner, value = next(iter(value.items()))
        key = f"{key}.{inner}"
    name = key.rpartition(".")[2]
    owners = [
        f"{role}={option}"
        for option, offers in sorted(registry.offers[role].items())
        if name in settings_of(offers[0].value)
    ]
    if elsewhere := [other for other in known if other.rpartition(".")[2] == name]:
        hint = f"Did you mean '{elsewhere[0]}'?"
    elif owners:
        hint = f"It belongs to {' or '.join(owners)}."
    else:
        near = [other for other in known if not role or other.startswith(f"{role}.")]
        hint = suggest(key, near or known if role else [*near, *ROLES, "algo", "study"])
    where = f" in {role}={config[role]['name']}" if role else ""
    raise UsageError(f"{key}: no such setting{where}. {hint}")
