"""Takes results elsewhere: a champion as a GIF, Python or ONNX, and metrics to TensorBoard."""

from collections.abc import Callable

from evocore import Observer, hookimpl
from evocore_export.commands import export, replay
from evocore_export.tensorboard import TensorBoard


@hookimpl
def evocore_commands() -> dict[str, Callable[[list[str]], None]]:
    return {"replay": replay, "export": export}


@hookimpl
def evocore_observers() -> dict[str, type[Observer]]:
    return {"tensorboard": TensorBoard}
