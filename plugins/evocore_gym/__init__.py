"""Any Gymnasium environment as a task."""

from evocore import Environment, hookimpl
from evocore_gym.task import Gym

__all__ = ["Gym"]


@hookimpl
def evocore_environments() -> dict[str, type[Environment]]:
    return {"gym": Gym}
