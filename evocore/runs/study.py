"""Studies: YAML files of labelled arms, each run over the same seeds."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import yaml

from evocore import files
from evocore.config.compose import BUDGETS
from evocore.config.overrides import Overrides, as_arguments, check_jobs, combinations, typed
from evocore.errors import UsageError, suggest
from evocore.registry import Registry

KEYS = ("arms", "seeds", "overrides", "baseline")
SEEDS = 10
NULL = "tag:yaml.org,2002:null"

Choices = dict[str, list[Any]]


@attrs.frozen
class Study:
    """A study file. Any override in it may be a sweep.

    Attributes:
        arms: label → its overrides.
        shared: The overrides for every arm, `seeds` among them.
        baseline: The arm that the report tests the others against.
    """

    arms: dict[str, Choices]
    shared: Choices
    baseline: str | None

    @classmethod
    def find(cls, name: str, registry: Registry) -> "Study":
        """Reads a file, or a study that a plugin offers."""
        offered, path = registry.files["study"], Path(name).expanduser()
        is_file = name.lower().endswith((".yaml", ".yml")) or "/" in name or path.is_file()
        if name in offered or not is_file:
            path = registry.only("study", name, offered).value
        content = files.read(path, "study")
        try:
            # As nodes, so that a label such as 0.10 or `no` stays as typed, and none is lost.
            return cls._from_node(yaml.compose(content, yaml.SafeLoader))
        except (yaml.YAMLError, RecursionError) as error:
            raise UsageError(f"The study {path} is not valid YAML: {error}") from None
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None

    @classmethod
    def _from_node(cls, root: Any) -> "Study":
        nodes = {key.lower(): node for key, node in _entries(root, "a study").items()}
        for key in nodes.keys() - KEYS:
            raise UsageError(
                f"'{key}' is unknown. Settings go under overrides. {suggest(key, KEYS)}"
            )
        arms = _entries(nodes.get("arms"), "'arms:'")
        if not arms:
            raise UsageError("it has no arms. Add a line under 'arms:', such as 'A: algo=neat'.")
        baseline = None if _is_empty(nodes.get("baseline")) else str(nodes["baseline"].value)
        if baseline is not None and baseline not in arms:
            raise UsageError(f"the baseline is no arm. {suggest(baseline, arms)}")
        shared = _choices(nodes.get("overrides"))
        if not _is_empty(nodes.get("seeds")):
            shared |= Overrides([f"seeds={_text(nodes['seeds'])}"]).choices
        return cls({label: _choices(node) for label, node in arms.items()}, shared, baseline)

    def jobs(self, user: Choices) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Each job's folder, name and values. The user's overrides win, and then the arm's."""
        count = 0
        for label, arm in self.arms.items():
            choices: Choices = {"seed": list(range(SEEDS))}
            for layer in (self.shared, arm, user):
                if layer.keys() & BUDGETS:
                    choices = {key: c for key, c in choices.items() if key not in BUDGETS}
                choices |= layer
                if "seeds" in choices:
                    choices["seed"] = _seeds(choices.pop("seeds"))
            swept = sorted(key for key in choices.keys() - {"seed"} if len(choices[key]) > 1)
            for values in combinations(choices):
                name = " ".join([label, *as_arguments({key: values[key] for key in swept})])
                slug = re.sub(r"[^A-Za-z0-9.=]+", "_", name).strip("_.=")[:80]
                digest = hashlib.sha256(name.encode()).hexdigest()[:6]
                seed = f"seed={values['seed']}"
                yield f"{slug}-{digest}/{seed}", f"{name} {seed}", values | {"label": label}
                check_jobs(count := count + 1)


def _seeds(given: list[Any]) -> list[Any]:
    """One number is a count. A list or a sweep is the seeds themselves."""
    seeds = given[0] if len(given) == 1 else given
    if type(seeds) is int:
        check_jobs(seeds)
        seeds = list(range(seeds))
    if not (isinstance(seeds, list) and seeds):
        raise UsageError("seeds: give a number of seeds, a list such as [0,1,2], or range(5,10).")
    return seeds


def _is_empty(node: Any) -> bool:
    return node is None or node.tag == NULL


def _entries(node: Any, what: str) -> dict[str, Any]:
    if _is_empty(node):
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise UsageError(f"{what} must hold lines of 'name: value'.")
    names = [str(key.value) for key, _ in node.value]
    for name in names:
        if names.count(name) > 1:
            raise UsageError(f"'{name}' is given twice. Keep one, or rename one.")
    merged = yaml.MappingNode(node.tag, list(node.value))
    yaml.SafeLoader("").flatten_mapping(merged)  # follows `<<: *anchor`
    return {str(key.value): value for key, value in merged.value}


def _choices(node: Any) -> Choices:
    overrides = Overrides(_arguments(node))
    for key in [*overrides.launcher, *(overrides.choices.keys() & {"out", "study"})]:
        raise UsageError(f"{key} concerns the whole study: give it on the command line.")
    return overrides.choices


def _arguments(node: Any, prefix: str = "") -> list[str]:
    """Overrides from a line, a mapping, or a list of either."""
    if isinstance(node, yaml.MappingNode):
        return [
            argument
            for key, value in _entries(node, "an arm").items()
            for argument in (
                _arguments(value, f"{prefix}{key}.")
                if isinstance(value, yaml.MappingNode)
                else [f"{prefix}{key}={_text(value)}"]
            )
        ]
    if isinstance(node, yaml.SequenceNode):
        found: list[str] = []
        for item in node.value:
            if found and isinstance(item.value, str) and "=" not in item.value:
                found[-1] += f",{item.value}"  # YAML cuts [delta=0.9,0.8] at the sweep's comma
            else:
                found += _arguments(item)
        return found
    words = [] if _is_empty(node) else re.split(r",?\s+(?=['\"]?\+*[\w./]+=)", node.value.strip())
    # A line that was copied from a shell may keep its quotes.
    return [re.sub(r"""^(['"])(.*)\1$""", r"\2", word) for word in words]


def _text(node: Any) -> str:
    """A YAML value in the grammar of the command line."""
    if isinstance(node, yaml.SequenceNode):
        return f"[{','.join(map(_text, node.value))}]"
    if isinstance(node, yaml.MappingNode):
        return "{" + ",".join(f"{key.value}:{_text(value)}" for key, value in node.value) + "}"
    if node.tag.endswith(":bool"):
        return typed(yaml.safe_load(node.value))
    return "null" if _is_empty(node) else str(node.value)
