"""A conformance suite for components, with one named pytest test for each rule.

```python
from evocore import testing

@testing.each_check(*testing.components("my_plugin"))
def test_conformance(check):
    check()
```
"""

import functools
from collections.abc import Callable
from typing import Any

from evocore.errors import UsageError, suggest
from evocore.experiment import ROLES
from evocore.registry import Registry
from evocore.testing.rules import RULES
from evocore.testing.subject import Subject

__all__ = ["checks", "components", "each_check"]


def components(plugin: str | None = None) -> list[str]:
    """What one plugin offers, or all installed ones, as subjects such as `variation=de`.

    Args:
        plugin: The module of an installed plugin, or a file such as `my_ops.py`.
    """
    extra = [plugin] if plugin else []
    registry = Registry(extra)
    again = f" plugins=[{plugin}]" if plugin and plugin.endswith(".py") else ""
    return [
        f"{role}={name}{again}"
        for role in ROLES
        for name, offers in sorted(registry.offers[role].items())
        if plugin is None or any(offer.plugin == plugin for offer in offers)
    ]


def checks(subject: str) -> dict[str, Callable[[], None]]:
    """The rules for one component, by name. Each raises `AssertionError` if it is broken.

    Args:
        subject: `role=name`, then any overrides that it needs: `"env=gym env.id=Acrobot-v1"`.
            Unless they say otherwise, it runs with the first `algo` preset that accepts it.
    """
    role = subject.partition("=")[0]
    if role not in ROLES:
        raise UsageError(f"'{subject}' must start with a role. {suggest(role, ROLES)}")
    shared = Subject(subject)
    return {
        rule.__name__: functools.partial(rule, shared) for rule, roles in RULES if role in roles
    }


def each_check(*subjects: str) -> Any:
    """Parametrises a test's `check` argument with each rule of each subject."""
    import pytest

    if not subjects:
        raise UsageError("There is nothing to check. Is the plugin installed?")
    cases = [
        pytest.param(check, id=f"{subject.split()[0]}-{name}")
        for subject in subjects
        for name, check in checks(subject).items()
    ]
    return pytest.mark.parametrize("check", cases)
