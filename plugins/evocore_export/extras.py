"""Optional dependencies."""

import importlib
from types import ModuleType

from evocore import UsageError


def require(module: str, purpose: str) -> ModuleType:
    """Imports an optional package, or says how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise UsageError(
            f"{purpose} needs the package {module}. Install it with: pip install {module}"
        ) from None
