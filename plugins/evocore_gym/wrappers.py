"""The setting `env.wrappers`. An item is a name, or a dictionary of `name` and arguments."""

import inspect
from collections.abc import Callable
from typing import Any

from evocore import SettingError, load_callable, suggest

KEY = "env.wrappers"
Wrappers = tuple[tuple[Callable[..., Any], dict[str, Any]], ...]


def is_code(value: object) -> bool:
    """Whether a value is code, names it, or stands for it in a stored run, as `<name>` does."""
    if isinstance(value, str):
        return ":" in value or value.startswith("<")
    return value is not None


def names_code(items: Any) -> bool:
    """Whether any of them is not Gymnasium's own."""
    return isinstance(items, list) and any(is_code(_split(item)[0]) for item in items)


def resolve(items: list[Any]) -> Wrappers:
    """Each one's class or function, with its keyword arguments."""
    found = []
    for item in items:
        name, keywords = _split(item)
        if name is None:
            raise SettingError(KEY, f"{item} has no name. Write {{name:ClipReward,max_reward:1}}.")
        wrapper = load_callable(name, KEY) if is_code(name) else _gymnasiums(name)
        try:
            inspect.signature(wrapper).bind(None, **keywords)
        except TypeError as error:
            raise SettingError(
                KEY, f"{name}: {error}. Give its arguments as {{name:{name},argument:value}}."
            ) from None
        found.append((wrapper, keywords))
    return tuple(found)


def _split(item: Any) -> tuple[Any, dict[str, Any]]:
    if not isinstance(item, dict):
        return item, {}
    return item.get("name"), {key: value for key, value in item.items() if key != "name"}


def _gymnasiums(name: str) -> Any:
    import gymnasium

    offered = {
        key: value
        for key, value in vars(gymnasium.wrappers).items()
        if inspect.isclass(value) and issubclass(value, gymnasium.Wrapper)
    }
    if name not in offered:
        raise SettingError(
            KEY,
            f"Gymnasium has no wrapper '{name}'. Name your own as file.py:{name}. "
            + suggest(name, offered),
        )
    return offered[name]
