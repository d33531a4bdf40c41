"""Novelty search (Lehman & Stanley 2011)."""

from evocore import Archive, hookimpl
from evocore_novelty.archive import Novelty

__all__ = ["Novelty"]


@hookimpl
def evocore_archives() -> dict[str, type[Archive]]:
    return {"novelty": Novelty}
