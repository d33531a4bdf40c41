"""Gymnasium's lunar lander, with the moving pad of Sunagawa, Yamaguchi & Nakaoka 2022."""

from evocore import Environment, hookimpl
from evocore_lander.task import Lander

__all__ = ["Lander"]


@hookimpl
def evocore_environments() -> dict[str, type[Environment]]:
    return {"lander": Lander}
