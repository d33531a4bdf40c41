"""`key=value` arguments, read with Hydra's grammar."""

import copy
import enum
import functools
import itertools
import math
import os
import re
from collections.abc import Iterable
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, Quote, QuotedString, RangeSweep
from hydra.errors import HydraException

from evocore.errors import UsageError
from evocore.registry import Registry

MAX_JOBS = 100_000
VERBATIM = ("out", "label", "start_from")  # text that needs no quoting, and is never swept


Choices = dict[str, list[Any]]


class _Special(enum.Enum):
    DELETE = "~"


DELETE = _Special.DELETE
"""The value of `~key`: the preset's is dropped, and the setting's own default holds."""


class Overrides:
    """Parsed arguments.

    Attributes:
        choices: key → its one value, or the values that it sweeps over.
        texts: key → its value as typed.
        hydra: The overrides of Hydra's own settings, as typed.
    """

    def __init__(self, arguments: Iterable[str]) -> None:
        self.choices: Choices = {}
        self.texts: dict[str, str] = {}
        self.hydra: tuple[str, ...] = ()
        for argument in arguments:
            if not isinstance(argument, str):
                raise UsageError(f"{argument!r:.60} is not of the form key=value. Use a keyword.")
            key = key_of(argument)
            if key.startswith(("hydra.", "hydra/")):
                self.hydra += (argument,)
            else:
                self.add(key, _parse(key, argument))
                self.texts[key] = argument.partition("=")[2]

    def add(self, key: str, values: Iterable[Any]) -> None:
        """Gives a key its values."""
        values = list(itertools.islice(values, MAX_JOBS + 1))
        if not values:
            raise UsageError(f"{key} has no values to sweep. Use a,b or range(start,stop).")
        if self.choices.setdefault(key, values) != values:
            raise UsageError(f"{key} is given twice, with different values. Keep one.")

    @property
    def is_grid(self) -> bool:
        """Whether any key has several values."""
        return any(len(values) > 1 for values in self.choices.values())

    def single(self) -> dict[str, Any]:
        """key → value, for one run."""
        for key, values in self.choices.items():
            if len(values) > 1 or isinstance(values[0], Glob | IntervalSweep):
                raise UsageError(
                    f"{key} has several values. Add -m to sweep, or write a list as [a,b]. "
                    "Numbers take no commas."
                )
        return {key: values[0] for key, values in self.choices.items()}

    def expanded(self, registry: Registry, *, intervals: bool = False) -> Choices:
        """The choices, with the options that `glob()` matches, and the ends of an `interval()`."""
        found = dict(self.choices)
        for key, (first, *_) in self.choices.items():
            if isinstance(first, Glob):
                found[key] = first.filter(list(registry.options(key)))
                if not found[key]:
                    raise UsageError(f"{key}: glob() matches no option. See: list {key}")
            elif isinstance(first, IntervalSweep):
                if not intervals:
                    raise UsageError(
                        f"{key}: interval() needs a sweeper. Add hydra/sweeper=optuna."
                    )
                found[key] = [first.start, first.end]
        return found

    def pop(self, key: str) -> Any:
        """Removes a key that cannot be swept, and returns its value or None."""
        values = self.choices.pop(key, [None])
        if len(values) > 1:
            raise UsageError(f"{key} takes one value.")
        return None if values[0] is DELETE else values[0]


def key_of(argument: str) -> str:
    """The key of `key=value`, `+key=value` or `~key`."""
    return argument.lstrip("+~").partition("=")[0]


def combinations(choices: Choices) -> list[dict[str, Any]]:
    """Every combination of the choices. Seeds vary fastest, and the order given does not matter."""
    check_jobs(math.prod(map(len, choices.values())))
    keys = sorted(choices, key=lambda key: (key == "seed", key))
    rows = itertools.product(*(choices[key] for key in keys))
    return [dict(zip(keys, row, strict=True)) for row in rows]


def check_jobs(count: float) -> None:
    """Refuses a sweep that is too large."""
    if count > MAX_JOBS:
        raise UsageError(f"That sweep has {count:,.0f} jobs, past the limit of {MAX_JOBS:,}.")


def assign(config: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """A copy of `config` with values set at dotted keys. A dictionary adds to the one there."""
    config = copy.deepcopy(config)
    for key in sorted(values):  # a whole dictionary before its entries
        *path, last = key.split(".")
        node, value = config, values[key]
        for depth, part in enumerate(path, 1):
            node = node.setdefault(part, {})
            if not isinstance(node, dict):
                raise UsageError(f"{key}: {'.'.join(path[:depth])} has no settings of its own.")
        if value is DELETE:
            node.pop(last, None)
            continue
        merges = isinstance(value, dict) and isinstance(node.get(last), dict)
        node[last] = node[last] | value if merges else copy.copy(value)
    return config


def look_up(config: dict[str, Any], key: str, default: Any = None) -> Any:
    """The value at a dotted key."""
    node: Any = config
    for part in key.split("."):
        if not (isinstance(node, dict) and part in node):
            return default
        node = node[part]
    return node


def as_arguments(values: dict[str, Any]) -> list[str]:
    """Settings as the user would type them."""
    return [
        f"~{key}" if value is DELETE else f"{key}={value if key in VERBATIM else typed(value)}"
        for key, value in values.items()
    ]


def typed(value: Any, *, quote: bool = True) -> str:
    """A value in Hydra's grammar. Without `quote`, text is taken to be in that grammar already."""
    if isinstance(value, list | tuple):
        return f"[{','.join(typed(item, quote=quote) for item in value)}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{k}:{typed(item, quote=quote)}" for k, item in value.items()) + "}"
    if quote and isinstance(value, str) and not re.fullmatch(r"[\w./:+@%*?|-]+", value, re.ASCII):
        return QuotedString(value, Quote.single).with_quotes()
    return "null" if value is None else str(value).lower() if type(value) is bool else str(value)


def typed_path(path: os.PathLike[str]) -> str:
    """A path in Hydra's grammar, in which nothing counts as an interpolation."""
    return typed(os.fspath(path).replace("${", r"\${"))


@functools.cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def _parse(key: str, argument: str) -> list[Any]:
    _, equals, text = argument.partition("=")
    if key and argument.startswith("~"):
        return [DELETE]
    if not (equals and key):
        raise UsageError(f"'{argument}' is not of the form key=value, with no spaces. See --help.")
    if key in VERBATIM:
        if not text:
            raise UsageError(f"{key}: give it a value, or leave it out.")
        if key == "label":  # typed in UTF-8 under an ASCII locale, it arrives as escaped bytes
            text = text.encode(errors="surrogateescape").decode(errors="replace")
        quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
        return [None if text == "null" else text[1:-1] if quoted else text]
    try:
        override = _parser().parse_override(argument)
    except HydraException:
        if not re.search(r"""[][{}'",]|^\w+\(""", text):
            return [text]  # a path with characters that Hydra's grammar lacks
        raise UsageError(
            f"Cannot read '{argument}'. Write a list as [a,b], a sweep as a,b or range(3), and "
            f"""put other text in quotes: "{key}='text'"."""
        ) from None
    sweep = override.value()
    if not override.is_sweep_override() or isinstance(sweep, Glob | IntervalSweep):
        return [sweep]
    if isinstance(sweep, RangeSweep) and sweep.step:
        check_jobs((sweep.stop - sweep.start) / sweep.step)  # type: ignore[operator]
    try:
        return [_unquote(value) for value in override.sweep_iterator()]
    except (HydraException, ValueError):
        return []


def _unquote(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquote(item) for item in value]
    if isinstance(value, dict):
        return {key: _unquote(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value
