"""`key=value` arguments, read with Hydra's grammar."""

import copy
import functools
import itertools
import math
import re
from collections.abc import Iterable
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString, RangeSweep
from hydra.errors import HydraException

from evocore.errors import UsageError

MAX_JOBS = 100_000
VERBATIM = ("out", "label", "start_from")  # text that needs no quoting, and is never swept


class Overrides:
    """Parsed arguments.

    Attributes:
        choices: key → its one value, or the values that it sweeps over.
        launcher: The arguments for Hydra's launcher, as typed.
    """

    def __init__(self, arguments: Iterable[str]) -> None:
        self.choices: dict[str, list[Any]] = {}
        self.launcher: list[str] = []
        for argument in arguments:
            if argument.lstrip("+~").startswith(("hydra.", "hydra/")):
                self.launcher.append(argument)
                continue
            key, values = _parse(argument)
            if self.choices.setdefault(key, values) != values:
                raise UsageError(f"{key} is given twice, with different values. Keep one.")

    def single(self) -> dict[str, Any]:
        """key → value, for one run."""
        for key, values in self.choices.items():
            if len(values) > 1:
                raise UsageError(
                    f"{key} has several values. Add -m to sweep, or write a list as [a,b]. "
                    "Numbers take no commas."
                )
        if self.launcher:
            raise UsageError(f"{self.launcher[0]}: launcher settings apply to sweeps. Add -m.")
        return {key: values[0] for key, values in self.choices.items()}

    def pop(self, key: str) -> Any:
        """Removes a key that cannot be swept, and returns its value or None."""
        values = self.choices.pop(key, [None])
        if len(values) > 1:
            raise UsageError(f"{key} takes one value.")
        return values[0]


def combinations(choices: dict[str, list[Any]]) -> list[dict[str, Any]]:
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
    return [f"{key}={value if key in VERBATIM else typed(value)}" for key, value in values.items()]


def typed(value: Any) -> str:
    """A value in Hydra's grammar."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(typed, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{typed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str) and not re.fullmatch(r"[\w./:+@%*?|-]+", value, re.ASCII):
        return QuotedString(value, Quote.single).with_quotes()
    return "null" if value is None else str(value).lower() if type(value) is bool else str(value)


@functools.cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def _parse(argument: str) -> tuple[str, list[Any]]:
    key, equals, text = argument.lstrip("+").partition("=")
    if not (equals and key) or key.startswith("~"):
        raise UsageError(f"'{argument}' is not of the form key=value, with no spaces. See --help.")
    if key in VERBATIM:
        if not text:
            raise UsageError(f"{key}: give it a value, or leave it out.")
        quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
        return key, [None if text == "null" else text[1:-1] if quoted else text]
    try:
        override = _parser().parse_override(argument)
    except HydraException:
        if not re.search(r"""[][{}'",]|^\w+\(""", text):
            return key, [text]  # a path with characters that Hydra's grammar lacks
        raise UsageError(
            f"Cannot read '{argument}'. Write a list as [a,b], a sweep as a,b or range(3), and "
            f"""put other text in quotes: "{key}='text'"."""
        ) from None
    sweep = override._value
    if not override.is_sweep_override():
        return key, [override.value()]
    if isinstance(sweep, RangeSweep) and sweep.step:
        check_jobs((sweep.stop - sweep.start) / sweep.step)  # type: ignore[operator]
    try:
        values = [_unquote(value) for value in override.sweep_iterator()]
    except (HydraException, ValueError):
        values = []
    if not values:
        raise UsageError(f"{argument} has no values to sweep. Use a,b or range(start,stop).")
    return key, values


def _unquote(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquote(item) for item in value]
    if isinstance(value, dict):
        return {key: _unquote(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value
